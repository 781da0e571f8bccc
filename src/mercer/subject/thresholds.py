"""The numbers that decide whether a kernel is accused or excused, each with its reason.

A size is a share of the kernel's values, unless its comment says otherwise. A move is a share of a coordinate's size.
Numbers that only set effort or choose points, such as sample sizes, stay with the code that uses them.
"""

import numpy as np

# ---- What can the arithmetic hold?

EPS = float(np.finfo(np.float64).eps)
EPS_SINGLE = float(np.finfo(np.float32).eps)
TINY = 1e-300  # stands in for 0 in a denominator
SINGLE_RANGE = (1e-30, 1e37)  # where float32 keeps all its digits, with room for the steps on the way
SINGLE_COORDINATES = (1e-15, 1e15)  # coordinates whose squares lie in that range
SINGLE_RESOLUTION = 1e-3  # of the box's width: if float32's numbers lie further apart, nobody would use it there

# ---- How far must a violation stand above the error?

# Measured noise is about two standard deviations, and this many times that does not happen by chance. Likewise,
# rounding that is drawn afresh comes within an eighth of its old value only about one time in eight.
MARGIN = 8
# Smooth error, as from a series cut short or a quadrature rule, looks like mathematics and cannot be measured.
# So a violation must also exceed what such methods are usually asked for: about √eps, SciPy's default.
NUMERICAL_FLOOR = 1.5e-8
PROVED_FLOOR = 1e-9  # a proof rules out rounding, but a constant that was typed with ten digits errs by nearly this
EIGENSOLVER_ROUNDING = 4 * EPS  # of the matrix's norm: a user's own eigensolver must be able to see the violation
FAINT = 1e-11  # with a unit diagonal, an eigenvalue above minus this is that rounding, or as good as
GROSS_VIOLATION = 1e-3  # nobody means this much, so a proof may settle it even if true steps or ripples read as noise
WILDEST_NOISE = 1e-2  # more than this cannot be measured, so only a proof can outweigh it
COARSEST_NOISE = 1e-4  # about a thousand times float32's; more is a fault of the code, whatever the formula

# ---- How far are points moved, to draw their rounding afresh?

LAST_BITS = 8 * EPS  # a true value hardly notices this, but its rounding does
LAST_BITS_SINGLE = 8 * EPS_SINGLE  # enough to part points that float32 had merged
TWITCHES = (3 * EPS, 14 * EPS)  # any few last bits will do; two sizes, since one may happen to round as before
ONE_TWITCH = 5 * EPS  # between those, for a set that is too large to be computed twice more
TINY_MOVE = 64 * EPS  # redraws float64's rounding, and leaves float32's as it was
SMALL_MOVE = 100 * EPS_SINGLE  # redraws float32's too
LONGEST_MOVE = 0.01  # of the box's width: far from the origin, a longer one would change the true values too much
DATA_NUDGE = 0.2  # of the way to the nearest other row, so that no lookup by rounding or by distance changes its answer
TABLE_JUMP = 1e-2  # a change in the last bits that does this much has found another entry of a table

# ---- Is roughness noise, or the kernel's own shape?

LONGEST_PATH = 0.25  # of the way to the target: far enough to cross many steps of coarse rounding
SHORTEST_PATH = 1e-13  # of the same: on a shorter one, the steps are lost in the coordinates' own rounding
ORDINARY_ROUNDING = 64 * EPS  # any code has this much, so less is not worth a shorter path
HIDDEN_BY_CURVATURE = 4  # times the noise seen so far: roughness up to this hides nothing that MARGIN does not cover
CURVED = 1e-2  # more roughness than this is the kernel's own shape, so the path is far too long
ZIGZAG = 0.5  # of neighbouring fourth differences: more than this change sign in noise, and few on a smooth curve
RIPPLE = 3e-4  # of its entry: a fainter zigzag is noise even if continuous, as from an interpolated table
SMOOTHED = 20  # a step that has shrunk by this factor on zooming in was a slope
FULL_REACH = 100  # times the set's largest entry: the noise of larger values along a path is scaled down
FLAT = 0.02  # a kernel that changes by less has hardly begun to, so its rounded values are only a few levels
FEWEST_LEVELS = 7  # fewer values could lie on an even scale by chance
ON_SCALE = 1e-3  # of a step: how far the rounding of a multiple may leave it off an even scale
FEW_FLOATS = 64  # along an axis: too few for a path to draw the rounding afresh at each step
ORDINARY_DROP = 0.1  # from k(x, x), of the most seen: two such points are neither close nor unrelated
UNMEASURED_NOISE = 1e-3  # assumed if the kernel fails all around the points, so that only a gross violation counts
TABLE_NOISE = 1e-7  # assumed if no point can be moved: the table may have been computed in float32

# ---- Has cancellation cost digits that no noise shows?

CURVATURE_STEP = 1e-3  # of the way to a far point: short enough to stay local, and its square is far above rounding
LOST_DIGITS = 1e-13  # of the ordinary values: a violation below this could be the last bits of such values
LEGIBLE = 1e-11  # of the same: a difference of this size still has five digits, enough to measure its noise
PRODUCT_NOISE = 1e-9  # of the value: less noise than this is a product's, which shrinks with the value
GARBLED_WITHIN = 1 / 64  # of the domain's width: only closer points lose all their digits to a subtraction
RECOVERY = 100  # a drop from k(x, x) that falls to this many times less than it has been was garbage
INVERSE_NUDGE = 4 * EPS  # a move so slight that only cancellation can magnify it to the next figure
SUBTRACTS = 1000 * EPS  # more than a sum of positive terms or a steep slope accounts for
RANK_CLIFF = 1e-4  # of the singular value before: a smooth kernel's never fall so fast, so here a rank ends
WORST_INVERSE = EPS**0.5  # a computed inverse is taken to keep at least half of its digits

# ---- What may floats err by on items, which cannot be moved to measure it?

ITEM_ERROR = 4 * NUMERICAL_FLOOR  # smooth error, with room for a few such terms
ITEM_ERROR_SINGLE: float = 4 * EPS_SINGLE**0.5  # the same half of the digits, in float32
# Between items that are alike, most distances are the root of a difference near 0: √eps times the size of its terms.
ITEM_ERROR_IF_ALIKE = 128 * NUMERICAL_FLOOR
ITEMS_ALIKE = 5e-4  # a smaller drop from k(a, a) is such a difference
ITEM_ASYMMETRY = 1e-3  # less passes for an iterative method's error

# ---- Does a run on balls prove the violation?

SAME_ON_BALLS = 0.5  # of vᵀKv: if balls and floats differ by more, the code took another route on balls
LITERAL_DIGITS = 6  # a plain number with more digits was computed in floats, and not typed

# ---- Is a constant in the code a guard?

GUARD_SIZE = 1e-3  # how far from 0, 1 or −1 it may be; enough for a floor of 1e-3 under a distance
GUARD_CHANGE = 0.05  # that it may make between ordinary points; enough for a cosine clamped to 0.9999 under arccos
GUARD_EQUALITY = 2e-3  # of 1, or of a smaller domain: closer points are not ordinary, which allows a tolerance of 1e-3
GUARD_SERIES = 0.5  # up to which a series may stand in for a formula that is 0/0
GUARD_FLOOR = 1.25e-4  # exp(−9): an exponent is clipped against underflow only below this
GUARD_CEILING = 1e8  # about exp(18): and against overflow only above this
GUARD_JUMP = EPS_SINGLE  # a tail that is cut off any sooner has not underflowed even beside 1 in float32
FAR_CAP = 9  # a clamp this far out may be against underflow, even where that is not understood
LEAST_ROUNDED_DIGITS = 3  # 3.14 and 1.73 may be roundings, while 0.3 and 1.4 mean what they say
ACCIDENT = 0.2  # about three times the chance that so simple a number has those digits by accident

# ---- What could a guard do, in code that cannot be read?

UNSEEN_GUARD = 1e-5  # to any entry: the largest constant that is commonly added to a divisor
UNSEEN_IF_ALIKE = 1e-2  # to one between points that are this alike, or opposite, where a root magnifies a clamp
UNSEEN_WIDTH = (
    1 / 30
)  # of 1, or of a smaller domain: anything this near the origin, as 1e-6 under two squared norms does
UNSEEN_SHIFT = 0.2  # of the same: a move that takes a point well clear of a divisor's zero

# ---- When do two results that should be equal differ?

SAME_CODE = 5e-11  # room for a series that stops when the whole batch has converged
SHIFTED_CODE = 1e-10  # a little more, since an expanded square rounds differently at another place
OTHER_CODE = 16 * EPS_SINGLE  # two implementations may keep a parameter or a constant in float32
# An error that costs three quarters of the digits is never ordinary rounding.
WORST_DOUBLE = EPS**0.25
WORST_SINGLE = EPS_SINGLE**0.25
AGREEMENTS = 1000  # entries × moves in which a difference must stay: clipped rounding repeats itself nine times in ten
ISOLATED = 1e-3  # of a difference: if less remains all around the points, the fault lies at those very points
SHRUNK_GAP = 0.01  # of the difference first seen: a smaller example must still show the fault plainly

# ---- When is code unstable?

DIGITS_KEPT = 1 / 3  # of its precision's: code may lose the other two thirds
DIGITS_KEPT_IF_CLOSE = 1 / 4  # where points nearly coincide, a root doubles the loss
POINTS_CLOSE = 0.01  # a smaller drop from k(x, x) counts as that
KEPT_APART = 1e-9  # a move this long keeps nudges from making two points equal, which a kernel may rightly notice
LARGER_NUDGE = 1000  # times the first: a steep kernel's values then move as much further
ROUNDING_GROWTH = 16  # while rounding grows by less than this
SMALLER_NUDGE = 100  # times less than float32's spacing: its rounding ignores that, and a steep kernel does not
PLATEAU_RUNGS = 8  # k(x, z) has settled once it stays near k(x, x) over this many, which span nearly three decades
RELAPSE = 30  # times as far from k(x, x) as it had settled: no wave or second length scale brings a kernel back so far
LEAST_RELAPSE = 2 * WORST_SINGLE  # of k(x, x): rounding in float32 explains less, on both values together

# ---- How far may a right estimator be off?

SOLVER_TOLERANCE = 1e-5  # the relative residual at which SciPy's iterative solvers stop, unless `tol` says more
SVM_TOLERANCE = 1e-3  # of the margin, at which LIBSVM stops
JITTER = 1e-5  # libraries add from 1e-10 to this to a diagonal or a variance, whatever its size
# Where a problem's conditioning is not known, a solver's tolerance may cost this many times as much. Beyond that,
# the effect of rounding is measured.
UNKNOWN_CONDITIONING = 100
RANDOM_SOLVER = 0.25  # of a result: a solver whose seed matters more than this has not solved the problem
TELLING = 0.25  # of a result: with a wider bound, a comparison says nothing, and does not count towards a pass
SMALLEST_SIZE = 0.05  # of a result's size on ordinary data: one that cancels to less keeps the rounding of its terms
CLEAR_GAP = 0.02  # of the largest eigenvalue: across a smaller gap, an iterative solver may mix two directions
RESOLVED = 1e-3  # of the largest eigenvalue: the direction of a smaller one drowns in the errors of the others

# ---- When is a derivative wrong?

# Of the variable's size. The long steps outlast float32 rounding, and the short ones a fast wave.
LONG_STEP = 1e-4
SHORT_STEP = 1e-6
LEAST_STEP = 16 * EPS  # of a coordinate: a shorter step would be lost in its rounding
SLOPE_ERROR = 1e-5  # a gradient may itself be a finite difference, as scikit-learn's is with a step of 1e-10
SLOPE_ERROR_ON_DATA = 1e-3  # where rounding cannot be redrawn: a root errs by 1e-8 at zero, over a step of 1e-4
PROPORTIONAL = 1e-3  # of the slope: what the long steps' error may leave once their best multiple is taken away
STEPS_DISAGREE = 0.05  # of a slope: steps that differ by more are too long for the kernel's length
KINK = 0.1  # of the largest difference: two sides' slopes that are further apart show that no derivative exists
