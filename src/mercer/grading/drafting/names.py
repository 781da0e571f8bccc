"""What courses call their parameters: patterns for whole names."""

TARGETS = (
    r"(?i)(y|t|targets?|labels?)(_?(tr\w*|te\w*|val\w*|true|pred\w*|hat|obs))?|(train|y)_(y|labels)"
    r"|outputs|responses|alphas?|betas?|(dual_)?coef\w*"
)
HELD_OUT = r"(?i).*(test|te|new|val|star|query|_s)"
SQUARES = r"(?i:k|g|gram|cov\w*|k_?(train|mat\w*|xx)|\w+_matrix)|Sigma|K_?\d|K_?(xx|yy|zz)"
BASES = r"[UVWD]\d?|components|basis|eig\w*vec\w*|evecs|directions|pcs"
CODES = r"[ZC]|codes|scores|\w+_(reduced|proj\w*)"
COORDINATES = r"w|mu|mean\w*|theta|cent(er|re)"
GRIDS = r"(?i:\w*(gamma|sigma|lam(bda|da|b)?|param|par|width|scale)(s|_?list|_?grid|_?values))|S"
EIGENVALUES = r"(?i)(eig\w*val(ue)?|eval|singular_?val(ue)?)s|spectrum"
DISTANCES = r"(?i:\w*dist\w*)|r2?|[dD]2"
GRAPHS = r"(?i)adj\w*|affinit\w+"
DATA = r"(?i)t?[xz].*|.*data(set)?|\w+s"  # lower-case names that may still be those of a matrix
SIBLINGS = r"([xX])(?:s|_?(?:tr\w*|te\w*|new|star|query|val))?|([^\d]+?)_?[12]"  # by what they have in common
PLURALS = r"(?!.*(bias|ss|us|is)$)[a-z_]{3,}s"
LABELS = r"(?i)(\w+_)?(y|labels?|targets?|classes|assignments?|clusters)(_\w+)?"
INDICES = r"(?i)(\w+_)?(idxs?|inds?|indices|index|landmarks|subset|support)(_\w+)?"
SHIFTS = r"shift|offset|bias|thresh\w*|margin|eps\w*|level|value|loc"
CLASS_COUNTS = r"(?i)(n|num|nb)_?(class|cluster|label)\w*"
VECTORS = r"[xzuv]_?(\w|prime|train|test|new|star|val|query)?|image|point|\w*vec(tor)?|grid|query|sample|example|row"
COMPONENTS = r"(?i)k|l|r|q|rank|dims?|(n|num|nb)_?(dim|comp|pc)\w*|\w+_dims?"
COUNTS = r"(?i)[dpmnt]|deg(ree)?|order|power|(n|num|nb|max)_\w+|\w*(steps|epochs|iters?|iterations|folds?|seed|size)"
RATES = r"lr|eta|(learning_|step_)?rate|step(_?size)?"
PENALTIES = r"_?lam\w*|lmb\w*|(l2_?)?reg\w*|noise\w*|sigma_[ny]|ridge|penalty"
SETTINGS = r"tol\w*|eps\w*|jitter|verbose|max_?iter\w*"  # part of the method, not of the question
NUMBERS = "|".join([RATES, PENALTIES, r"sigma.*|gamma|.*scale|.*width|length|ell"])
ARRAYS = (TARGETS, SQUARES, BASES, COORDINATES, GRIDS, EIGENVALUES, VECTORS, r"[XYZAB].*|[PQH]|data|points")
EITHER = ("k", "alpha", "beta", "theta", "t")  # names of numbers as often as of arrays
