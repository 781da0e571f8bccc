import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from mercer import InputError, check_kernel, diagnose, find_counterexample
from mercer.subject.domains import tables
from mercer.subject.domains.tables import read_points

POINTS = [[0.5, 1200.25], [-1.25, 3.0], [7.0, 0.125]]


def read(tmp_path, text, columns=(), encoding="utf-8"):
    (path := tmp_path / "points.csv").write_bytes(text.encode(encoding))
    return read_points(path, columns).data.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "0.5,1200.25\n-1.25,3\n7,0.125",
        "\ufeffa,b\r\n0.5,1200.25\r\n-1.25,3\r\n7,0.125\r\n",
        "a;b\n0,5;1.200,25\n−1,25;3\n7;0,125\n",
        "sep=;\na;b\n0,5;1 200,25\n-1,25;3\n7;0,125\n",
        'a,b\n"0.5","1,200.25"\n-1.25,3\n7,1.25E-01\n',
        "Survey of 2024,,\n,,\na,b,\n0.5,1200.25,\n,,\n-1.25,3,\n7,0.125,\n,,\n",
        "a\tb\n0.5\t1200.25\n-1.25\t3\n7\t0.125\n",
        "# written by savetxt\n0.5 1200.25\n-1.25   3\n7 0.125\n",
        ",a,b\n0,0.5,1200.25\n1,-1.25,3\n2,7,0.125\n",
        ",0,1\n0,0.5,1200.25\n1,-1.25,3\n2,7,0.125\n",
        "kind,a,b\nfir,0.5,1200.25\noak,-1.25,3\nash,7,0.125\n",
    ],
)
def test_as_spreadsheets_save_it(tmp_path, text):
    assert read(tmp_path, text) == POINTS


@pytest.mark.parametrize(
    ("header", "row"), [("", "{},{}"), ("Title\n\na;b\n", "{};{}"), (",a,b\n", "7,{},{}"), ("# a b\n", " {}  {}")]
)
def test_a_long_table(tmp_path, header, row):
    text = header + "".join(row.format(*point) + "\r\n" for point in POINTS * 100)
    assert read(tmp_path, text) == POINTS * 100
    assert read(tmp_path, text + row.format("−1", 2)) == [*POINTS * 100, [-1, 2]]
    with pytest.raises(InputError, match=f"line {301 + header.count(chr(10))}, .* holds 'nan'"):
        read(tmp_path, text + row.format("nan", 2))


def test_a_header_in_a_windows_code_page(tmp_path):
    assert read(tmp_path, "Höhe;Länge\n0,5;1200,25\n-1,25;3\n7;0,125\n", encoding="cp1252") == POINTS


@pytest.mark.parametrize("columns", [["a", "b"], [4, 2], ["a", "2"]])
def test_columns_by_name_or_position(tmp_path, columns):
    assert read(tmp_path, "id,b,y,a\ns1,1200.25,,0.5\ns2,3,1,-1.25\ns3,0.125,0,7\n", columns) == POINTS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,2\n3,\n", "line 3, column 2 is empty"),
        ("a,b\n1,2\n3,five\n", "line 3, column 2 holds 'five'"),
        ("a,b\n#DIV/0!,2\n3,4\n", "line 2, column 1 holds '#DIV/0!'"),
        ("a\nn/a\n3\n", "line 2, column 1 holds 'n/a'"),
        ("a,b\nnan,2\n3,4\n", "holds 'nan'"),
        ("a,b\n1,2 kg\n3,4 kg\n", "holds '2 kg'"),
        ("a;b\n1,234;5\n6;7\n", "decimals or thousands"),
        ("a\n1,5\n2\n3,25\n4,5\n", "decimal commas"),
        ("0,1\n0.5,0.25\n1.5,2.5\n", "column numbers"),
        ("a,b\n", "no row of numbers"),
        ("", "no row of numbers"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text)


def test_other_refusals(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="not UTF-8"):
        read(tmp_path, "1\t2\n", encoding="utf-16")
    with pytest.raises(InputError, match="no column 'c'; choose from a, b"):
        read(tmp_path, "a,b\n1,2\n", ["c"])
    with pytest.raises(InputError, match="does not exist"):
        read_points(tmp_path / "absent.csv")
    monkeypatch.setitem(tables.MAX_MIB, "text", 0)
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path, "1,2\n")


def test_npy(tmp_path):
    np.save(path := tmp_path / "points.npy", np.array([[255, 1], [2, 3]], np.uint8))
    assert read_points(path, [2, 1]).data.tolist() == [[1, 255], [3, 2]]
    np.save(path, np.array([{}], dtype=object))
    with pytest.raises(InputError, match=r"not a \.npy array of numbers"):
        read_points(path)


ROWS = "fir,0.5,1200.25\noak,-1.25,3\nash,7,0.125\n"


@pytest.mark.parametrize("columns", [(), ["x", "y"]])
@pytest.mark.parametrize(
    "text",
    [
        '"x" "y"\n"1" 0.5 1200.25\n"2" -1.25 3\n"3" 7 0.125\n',
        '"x"\t"y"\n"4"\t0.5\t1200.25\n"9"\t-1.25\t3\n"2"\t7\t0.125\n',
        '"","x","y"\n"1",0.5,1200.25\n"2",-1.25,3\n"3",7,0.125\n',
        "x y\n" + ROWS.replace(",", " "),
        "kind,x,y\n" + ROWS + "Total,6.25,1203.375\n",
        "kind,x,y\n" + ROWS.replace("fir", "#1"),
        "kind,x,y\n#1,0.5,1200.25\n# a remark\n#2,-1.25,3\n#3,7,0.125\n",
        "kind,x,y\nfir;old,0.5,1200.25\noak; young,-1.25,3\nash;old|dry,7,0.125\n",
        "kind;x;y\nfir, old;0,5;1200,25\noak, young;-1,25;3\nash, old;7;0,125\n",
    ],
)
def test_labels_never_change_the_points(tmp_path, text, columns):
    assert read(tmp_path, text, columns) == POINTS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x y\n1 0.5 2\n2 1.5 4\n", "column 1 may hold row numbers"),
        ("x y\n0.5 1 2\n1.5 2 4\n", "no column 'x'"),
        ("x (m) y (m)\n0.5 1\n1.5 2\n", "no column 'x'"),
        ("kind,x,y\n" + ROWS + "Mean,2.08,401.1\n", "row 'Mean' may sum up"),
        ("kind,x,y\n" + ROWS + "Gesamt,6.25,1203.375\n", "last row may sum up"),
        ("x,y\n0.5,1200.25\n-1.25,3\n7,0.125\n6.25,1203.38\n", "last row may sum up"),
        ("x,y\n" + "1,2.5\n" * 300 + "300,750\n", "last row may sum up"),
        ("x,y\n1,2\n#3,4\n", "line 3, column 1 holds '#3'"),
    ],
)
def test_doubtful_rows_and_names_are_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text, ["x", "y"])


def test_a_matrix_keeps_its_dtype_and_what_is_not_finite(tmp_path):
    np.save(path := tmp_path / "matrix.npy", np.eye(2, dtype=np.float32))
    assert tables.read_array(path).dtype == np.float32
    (path := tmp_path / "matrix.csv").write_text(",a,b\na,1,nan\nb,-inf,NaN\n")
    np.testing.assert_array_equal(tables.read_array(path), [[1, np.nan], [-np.inf, np.nan]])


@pytest.mark.parametrize(
    "rows", [[[0], [1], [2], [3]], [[0, 0], [2.5, 0], [0, 1], [2.5, 1]], [[1], [-1], [2], [-2], [0]]]
)
def test_a_last_row_that_adds_up_by_chance_is_a_point(tmp_path, rows):
    assert read(tmp_path, "".join("\t".join(map(str, row)) + "\n" for row in rows)) == rows


SITES = [(0.5, 2.0), (1.5, 0.25), (0.5, 2.0), (3.0, 1.0), (2.0, 4.5)]  # two are the same


def sites(tmp_path, heading, first):
    rows = [f"{first + at},{east},{north}\n" for at, (east, north) in enumerate(SITES)]
    (path := tmp_path / "sites.csv").write_text(f"{heading},east,north\n" + "".join(rows), encoding="utf-8")
    return path


CALLS = {
    "find": lambda data, **more: find_counterexample("exp(-r)", data=data, work=0.01, **more),
    "check": lambda data, **more: check_kernel("exp(-r)", data=data, checks=["finite"], examples=1, **more),
    "diagnose": lambda data, **more: diagnose("exp(-r)", data, **more),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("heading", "first"),
    [("id", 70), ("ID", 1), ("site_id", 70), ("SiteID", 70), ("No.", 70), ("Unnamed: 0", 70), ("sample", 1)],
)
def test_a_column_that_may_label_the_rows_must_be_chosen_or_left(tmp_path, call, heading, first):
    path = sites(tmp_path, heading, first)
    with pytest.raises(InputError, match=f"column '{heading}' may label the rows.* --columns"):
        CALLS[call](path)
    assert "coordinates: east, north." in str(CALLS[call](path, columns=["east", 3]))
    assert f"coordinates: {heading}." in str(CALLS[call](path, columns=[heading]))


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("heading", "first"), [("t", 0), ("x1", 1), ("year", 1990), ("grid", 7), ("HUMID", 7)])
def test_the_columns_that_were_used_are_named(tmp_path, call, heading, first):
    assert f"coordinates: {heading}, east, north." in str(CALLS[call](sites(tmp_path, heading, first)))


@pytest.mark.parametrize("units", ["-,m,m", ",km,m", "[-],[m],[m]"])
def test_a_row_of_units_does_not_hide_the_names(tmp_path, units):
    text = f"id,east,north\n{units}\n70,0.5,2\n71,1.5,3\n"
    with pytest.raises(InputError, match="column 'id' may label"):
        read(tmp_path, text)
    assert read(tmp_path, text, ["east", "north"]) == [[0.5, 2], [1.5, 3]]


def test_repeated_points_show_without_their_labels(tmp_path):
    path, columns = sites(tmp_path, "id", 1), ["east", "north"]
    found = CALLS["diagnose"](path, columns=columns).as_dict()
    assert (found["repeats"], found["columns"]) == ([[0, 2]], columns)
    assert CALLS["find"](path, columns=columns).as_dict()["domain"]["columns"] == columns


def test_a_matrix_may_start_with_a_column_that_counts(tmp_path):
    np.savetxt(path := tmp_path / "line.csv", np.abs(np.subtract.outer(range(6), range(6))), delimiter=",")
    assert diagnose(path, kind="variogram").cause == "none"


MATRIX = [[4, 0.5, -1], [0.5, 3, 2.25], [-1, 2.25, 5]]
LINES = ["4,0.5,-1", "0.5,3,2.25", "-1,2.25,5"]


def labelled(header, labels, lines=LINES):
    return "\n".join([header, *(f"{label},{line}" for label, line in zip(labels.split(), lines, strict=True))])


def matrix(tmp_path, text):
    (path := tmp_path / "matrix.csv").write_text(text, encoding="utf-8")
    return tables.read_array(path)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        "\n".join(["a,b,total", *LINES]),
        "\n".join(["0,1,2", *LINES]),
        "\n".join(["0.25,0.5,10", *LINES]),
        labelled("", "2001 2002 2003"),
        labelled(",2001,2002,2003", "2001 2002 2003"),
        labelled("year,2001,2002,2003", "2001 2002 2003"),
        labelled("year,2001,2002,2003", "2001.0 2002.0 2003.0"),
        labelled("Covariances,2024\n\nid,a,7,total", "a 7 total") + "\n\nn,250\n",
        labelled("column,1,2,3\nrow,,,", "1 2 3"),
        labelled(",NA,mean,sum", "NA mean sum"),
        labelled(",a,b,c", "0 1 2"),
        labelled("index,a,b,c", "0 1 2"),
        labelled('"","V1","V2","V3"', '"1" "2" "3"'),
        labelled("1,2,3", "1 2 3").replace(",", " "),
        labelled("V1,V2,V3", "1 2 3").replace(",", " "),
        labelled(",a,b,c", "a b c").replace(",", ";").replace(".", ","),
        labelled(",a,b,c", "a b c", ["4,,", "0.5,3,", "-1,2.25,5"]),
        labelled(",a,b,c", "a b c", ["4,0.5,-1", "NA,3,2.25", "NA,NA,5"]),
        "a,b,c,note\n" + "".join(f"{line},checked\n" for line in LINES),
        "4\n0.5 3\n-1 2.25 5\n",
        "4,0.5,-1\n,3,2.25\n,,5\n",
        ",,,\n,4,0.5,-1\n,0.5,3,2.25\n,-1,2.25,5\n",
    ],
)
def test_a_matrix_as_people_save_it(tmp_path, text):
    assert matrix(tmp_path, text).tolist() == MATRIX


@pytest.mark.parametrize("mark", ["NA", "", "#N/A", "NaN"])
def test_a_missing_entry_is_not_finite(tmp_path, mark):
    lines = [f"4,0.5,{mark}", f"0.5,3,{mark}", f"{mark},{mark},{mark}"]
    found = diagnose(matrix(tmp_path, labelled(",a,b,c", "a b c", lines)))
    assert (found.cause, found.rows, found.count) == ("not finite", [2], 5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n".join(LINES[:2]), "2 rows of 3"),
        ("1,2\n3,4\n5,6\n", "3 rows of 2"),
        (",a\n2,\n3,\n4,\n", "3 rows of 1"),
        ("\n".join([*LINES, "3.5,5.75,6.25"]), "4 rows of 3"),
        (labelled(",a,b", "0 1 2", ["1,0.5", "0.5,1", "1.5,1.5"]), "3 rows of 2"),
        (labelled(",a,b,c", "b a c"), "different orders"),
        (labelled(",1,2,3", "2 1 3"), "different orders"),
        ("b,a,name\n0.5,1,a\n2,0.5,b\n", "different orders"),
        (labelled("name,a,b", "a b c", ["1,0.9", "0.9,1", "-0.8,0.7"]), "3 rows of 2"),
        (
            labelled(",a,b,c", "a b c").replace("3,", "3*,"),
            r"line 3, column 3 holds '3\*', which is not a number; mend it$",
        ),
        (",a,b,c\nb,0.5\nc,-1,2.25\n", "2 rows of 3"),
        ("\n".join(LINES).replace("4", "about 4.0"), "line 1, column 1 holds 'about 4.0'"),
        ("a,b\n", "no row of numbers"),
    ],
)
def test_a_table_that_is_no_matrix(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        matrix(tmp_path, text)


@pytest.mark.parametrize(("name", "save"), [("K.npz", lambda path, held: np.savez(path, **held)), ("K.mat", savemat)])
def test_archives(tmp_path, name, save):
    K, path = np.array(MATRIX, np.float32), tmp_path / name
    save(path, {"K": K, "n": 3, "X": np.ones((3, 2)), "names": np.array(["a", "b", None])[:2]})
    assert (tables.read_array(path).tolist(), tables.read_array(path).dtype) == (MATRIX, np.float32)
    assert read_points(f"{path}:X").dim == 2
    save(path, {"K": K, "other": np.eye(2)})
    assert diagnose(f"{path}:other").size == 2
    with pytest.raises(InputError, match=r"FILE:NAME, from K \(3, 3\), other"):
        diagnose(path)
    path.write_text("1,2\n2,1\n")
    with pytest.raises(InputError, match="file that can be read"):
        diagnose(path)


def test_sparse_archives(tmp_path):
    sparse.save_npz(tmp_path / "K.npz", sparse.csr_matrix(MATRIX))
    savemat(tmp_path / "K.mat", {"K": sparse.csc_matrix(MATRIX)})
    assert tables.read_array(tmp_path / "K.npz").tolist() == tables.read_array(tmp_path / "K.mat").tolist() == MATRIX
