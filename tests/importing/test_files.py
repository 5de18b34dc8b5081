"""Each format, as people and programs save it, and what a folder holds besides."""

import io
import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from helpers import cli, write
from real_trials import ALF, LAB, MAPPING, NAN, assert_expected, imported, made_up, save_alf, saved

import mousesim as ms
from mousesim.importing import arrays, grids, store

TABLE = pd.read_csv(io.StringIO(LAB))
HEADER, _, ROWS = LAB.partition("\n")


def assert_lab(path, **changes):
    trials = imported(path, mapping=MAPPING | changes)
    assert set(trials.mouse) == {"m1"} and trials.session.to_list() == [1, 2, 2, 2, 2]
    assert_expected(trials[1:])


def skipped():
    return "\n".join(ms.Run("out").info["skipped"])


def test_a_workbook_with_a_title_real_dates_and_a_sheet_of_notes():
    with pd.ExcelWriter("lab.xlsx") as book:
        pd.DataFrame({"Notes": ["fed on Monday"]}).to_excel(book, sheet_name="Read me")
        dated = TABLE.assign(Date=pd.to_datetime(TABLE.Date))
        dated.to_excel(book, sheet_name="Trials", startrow=3, startcol=1, index=False)
        book.sheets["Trials"]["A1"] = "Week 3"
    assert_lab("lab.xlsx")
    assert "sheet Read me" in skipped()


def test_a_merged_cell_holds_for_its_rows():
    TABLE.set_index(["Animal", "Date", "Stim"]).to_excel("lab.xlsx")
    assert_lab("lab.xlsx")


def test_sheets_are_mice_or_sessions_as_the_mapping_says():
    with pd.ExcelWriter("lab.xlsx") as book:
        for trials, name in [(5, "n10"), (4, "n2")]:
            made_up(trials).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(ms.InputError, match="two mice or two sessions"):
        imported("lab.xlsx")
    assert set(imported("lab.xlsx", mapping={"sheet": "{mouse}"}).mouse) == {"n2", "n10"}
    trials = imported("lab.xlsx", mapping={"sheet": "{session}"})
    assert trials.groupby(["mouse", "session"]).size().to_dict() == {("lab", 1): 4, ("lab", 2): 5}


@pytest.mark.parametrize("version", ["7", "7.3"])
@pytest.mark.parametrize("shape", ["variables", "struct", "array of structs"])
def test_matlab(version, shape):
    filled = TABLE.fillna({"Resp": ""})
    columns = {
        name: own.to_numpy(float if own.dtype.kind in "if" else object)
        for name, own in filled.items()
    }
    content = columns | {"Animal": "m1", "settings": {"gain": np.arange(3.0)}}
    if shape == "struct":
        content = {"SessionData": content}
    elif shape == "array of structs":
        rows = list(zip(*columns.values(), strict=True))
        content = {"trials": np.array(rows, [(name, object) for name in columns])}
    if version == "7":
        scipy.io.savemat("lab.mat", content)
    else:
        pytest.importorskip("hdf5storage").savemat("lab.mat", content, store_python_metadata=False)
    assert_lab("lab.mat")


def test_matlab_with_a_struct_for_each_session():
    days = [
        (f"2024-03-{day}", *made_up(day)[["contrast", "choice"]].to_numpy().T) for day in (12, 11)
    ]
    scipy.io.savemat(
        "m1.mat", {"data": np.array(days, [(n, object) for n in ("date", "contrast", "choice")])}
    )
    assert imported("m1.mat").groupby("session").size().to_list() == [11, 12]


def test_a_folder_of_every_format_lists_what_it_skips():
    table = made_up()
    saved(table, "lab/a.CSV")
    saved(table, "lab/b.txt", sep="\t")
    saved(table, "lab/more/c.txt", sep=" ")
    table.to_parquet("lab/d.parquet")
    table.to_excel("lab/e.xlsx")
    scipy.io.savemat("lab/f.mat", table.to_dict("list"))
    others = ["README.txt", "weights.csv", "empty.csv", "header.csv", "plot.png", "more/g.pkl"]
    for name, text in zip(
        others, ["Hello", "day,g\n1,20", "", "contrast,choice\n", "", ""], strict=True
    ):
        write(f"lab/{name}", text)
    write("lab/~$e.xlsx", "locked")
    ms.import_mice("lab/a.CSV", "lab/earlier")
    trials = imported("lab")
    assert list(trials.mouse.unique()) == list("abcdef")
    for _, own in trials.groupby("mouse"):
        np.testing.assert_array_equal(own[table.columns].astype(float), table)
    assert all(Path(name).name in skipped() for name in [*others, "earlier"])
    for name in others[:4] + others[5:]:
        with pytest.raises(ms.InputError, match=Path(name).name):
            imported(["lab/a.CSV", f"lab/{name}"])


@pytest.mark.parametrize(
    "text",
    [
        '"contrast" "choice"\n"1" -0.5 -1\n"2" 1 1\n',
        "# contrast choice\n-5.00e-01 -1.00e+00\n1.00e+00 1.00e+00\n",
    ],
)
def test_text_as_r_and_numpy_write_it(text):
    assert imported(write("m.txt", text))[["contrast", "choice"]].to_numpy().tolist() == [
        [-0.5, -1],
        [1, 1],
    ]


@pytest.mark.parametrize("name", ["x.xlsx", "x.mat", "x.parquet", "x.nwb"])
def test_a_damaged_file_is_named(name):
    with pytest.raises(ms.InputError, match=f"{name} cannot be read"):
        imported(write(name, LAB))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_named_in_the_mapping(encoding):
    text = TABLE.assign(Dose="5 µg").to_csv(sep="\t", index=False, lineterminator="\r\n")
    Path("lab.txt").write_bytes(text.encode(encoding))
    with pytest.raises(ms.InputError, match="encoding: utf-16"):
        assert_lab("lab.txt")
    assert_lab("lab.txt", encoding=encoding)
    assert set(ms.Run("out").trials.Dose) == {"5 µg"}


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        (f"{HEADER}\nname,yyyy-mm-dd,L or R,0 to 100,ccw/cw,1 = yes,ms,P(right)\n{ROWS}", "line 2"),
        (f"{LAB}\nTotal: 5 trials\n", "line 8"),
        (f"{LAB}Total,,,131.25,,3,2984.5,\n", "line 7"),
        (LAB.replace("1234.5", '"1,234.5"').replace("1000", '"1,000"'), ""),
        (LAB.replace("\nm1,2024-03-02", "\nm1,2024-03-13,,,,,,\nm1,2024-03-02"), "line 6"),
        (LAB.replace("\nm1,2024-03-02", f"\n\n,,,,,,,\n{HEADER}\nm1,2024-03-02"), ""),
        ("sep=;\n" + LAB.replace(",", ";").replace("\n", ";\r"), ""),
        (LAB.replace("\n", ',"a, b\nc"\n'), ""),
    ],
)
def test_rows_that_are_no_trials(text, listed):
    Path("lab.csv").write_bytes(text.encode())
    assert_lab("lab.csv")
    assert listed in skipped() and bool(listed) == bool(skipped())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LAB + HEADER.replace("Stim,Contrast", "Contrast,Stim"), "line 7: a second header"),
        (LAB + "m1,2024-03-13,L,100", "line 7: it has fewer cells"),
        (
            LAB.replace("\n", ",note\n").replace("0.5,note", '0.5,"note', 1),
            "line 2: a quotation mark",
        ),
        (LAB.replace(",1234.5,", ",1.234,"), "line 6: RT '1.234' could be thousands"),
        (LAB.replace(",25,", ",2S,"), "line 3: Contrast '2S' is not a number"),
        (LAB.replace(",25,", ",,"), "line 3: Contrast '' is missing"),
        (LAB.replace("\nm1,2024-03-02", "\n,2024-03-02"), "line 6: Animal '' is empty"),
        ("," * 6000 + LAB, "at most 5,000 columns"),
    ],
)
def test_a_fault_is_given_with_its_line(text, message):
    with pytest.raises(ms.InputError, match=re.escape(message)):
        assert_lab(write("lab.csv", text))


def test_a_long_table_read_in_pieces_is_the_same(monkeypatch):
    mice = [
        made_up(300, i, mouse=f"m{i % 3}", session=i // 3 + 1, note='a "b",\nc') for i in range(6)
    ]
    table = pd.concat(mice).sort_index(kind="stable").reset_index(drop=True)
    table["dose"] = [1] * 1700 + ["high"] * 100
    whole = imported(saved(table))
    monkeypatch.setattr(grids, "BLOCK", 5000)
    monkeypatch.setattr(arrays, "ROWS", 250)
    table.astype({"dose": str}).to_parquet("lab.parquet")
    for data in ("lab.csv", "lab.parquet", table):
        pd.testing.assert_frame_equal(imported(data), whole)
    with pytest.raises(ms.InputError, match="line 3600: choice '5'"):
        imported(saved(table.assign(choice=[*table.choice[:-1], 5])))


def test_a_one_cache_gives_its_good_sessions_and_lists_the_others():
    mouse = "one/lab/Subjects/KS1"
    save_alf(f"{mouse}/2020-01-01/001/alf", choice=[NAN] * 4, feedbackType=[1] * 4)
    Path(save_alf(f"{mouse}/2020-01-02/001/alf"), "_ibl_trials.choice.npy").unlink()
    Path(save_alf(f"{mouse}/2020-01-03/001/alf"), "_ibl_trials.choice.npy").write_bytes(b"\x93NUM")
    save_alf(f"{mouse}/2020-01-04/001/alf", **{name: [] for name in ALF})
    Path(f"{mouse}/2020-01-05/001/alf").mkdir(parents=True)
    write(f"{mouse}/2020-01-06/001/alf/_ibl_trials.table.pqt", "PAR1")
    for place in ("07/001/alf", "07/001/alf/task_00", "07/002/alf"):
        save_alf(f"{mouse}/2020-01-{place}")
    write(f"{mouse}/training.csv", "date,session_path,n_trials\n2020-01-07,x,4")
    pd.DataFrame({"id": ["a"]}).to_parquet("one/sessions.pqt")
    trials = imported("one")
    assert trials.session.to_list() == [1] * 4 + [2] * 4
    assert_expected(trials[:4])
    for name in [*(f"2020-01-0{day}" for day in range(1, 7)), "task_00", "training.csv"]:
        assert name in skipped()
    assert list(ms.Run("out").sessions.date) == ["2020-01-07"] * 2


def test_a_dandi_folder_with_raw_files():
    h5py = pytest.importorskip("h5py")
    Path("dandi/sub-KS1").mkdir(parents=True)
    for kind in ("raw_ecephys", "processed_behavior"):
        with h5py.File(f"dandi/sub-KS1/sub-KS1_desc-{kind}.nwb", "w") as file:
            file["session_start_time"], file["general/subject/subject_id"] = (
                "2020-01-07T10:00:00Z",
                "KS1",
            )
            file["general/subject/sex"] = "F"
            if "raw" not in kind:
                file.create_group("intervals/trials").attrs["colnames"] = list(ALF)
                file["intervals/trials"].update(ALF)
    assert_expected(trials := imported("dandi"))
    assert set(trials.mouse + trials.sex) == {"KS1F"} and "desc-raw" in skipped()


def test_ctrl_c_is_one_line_and_leaves_the_earlier_import(monkeypatch, capsys):
    earlier = imported(saved(made_up()))
    monkeypatch.setattr(store.Store, "table", lambda *_: signal.default_int_handler(2, None))
    for out in ("out", "new"):
        assert cli(capsys, "import", "lab.csv", "--out", out, "--overwrite") == (
            130,
            "",
            "Stopped.\n",
        )
    pd.testing.assert_frame_equal(ms.Run("out").trials, earlier)
    assert not Path("new").exists()
