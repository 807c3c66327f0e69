import csv
import datetime
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polyvec import UnreadableFile
from polyvec.core.errors import UsageError
from polyvec.read.collection import Documents
from polyvec.read.columns import Columns, DatedColumns, ExampleColumns
from polyvec.read.examples import examples_from
from polyvec.read.files import read_file
from polyvec.read.inputs import only_table

CLEAN = 'id,text,price\n007,"A café, with a ""view""",3\nNA,"Two\nlines",4\n'
ROWS = [("007", 'A café, with a "view"', {"price": "3"}), ("NA", "Two\nlines", {"price": "4"})]


def rows(content, name="table.csv", **columns):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [
        (item.id, item.content, item.fields) for item in read_file(Path(name), columns=Columns(**columns))
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("id,text", "ID, Text "),
        "Places to go, 2026\n\n" + CLEAN.replace("\nNA", "\n\n,,\nNA") + ",,\n",
        'sep=;\nid;text;price\n007;"A café, with a ""view""";3\nNA;"Two\nlines";4',
        'id\ttext\tprice\n007\t"A café, with a ""view"""\t3\nNA\t"Two\nlines"\t4\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert rows(content) == ROWS


@pytest.mark.parametrize(
    "texts", [['"Quoted" at the start', "plain"], ['"Opens here', "plain", 'closes here"']]
)
def test_quote_marks_in_an_unquoted_tsv_are_text(texts):
    content = "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))
    assert [text for _, text, _ in rows(content, "table.tsv")] == texts


def test_commas_in_a_table_of_one_column_are_text():
    lines = ["hello, world", "one, two", "three, four"]
    assert [text for _, text, _ in rows("\n".join(["text", *lines]))] == lines


def test_a_stray_quote_does_not_swallow_rows():
    found = rows('id,text\n1,fine\n2,"open\n3,"12" wrench\n4,last\n')
    assert [text for _, text, _ in found] == ["fine", "open", "12 wrench", "last"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", 'id,text\n1,"two\nlines"\n2,"open\nand on', "quote mark is out of place after row 2"),
        ("a.jsonl", '{"text": "two\\nlines"}\n{"text": ', "line 2 is not JSON"),
    ],
)
def test_the_rows_before_damage_are_kept(name, content, cause):
    Path(name).write_text(content)
    items = read_file(Path(name))
    assert next(items).content == "two\nlines"
    with pytest.raises(UnreadableFile, match=cause):
        next(items)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_separators_and_line_breaks_inside_cells_do_not_mislead(separator):
    body = 'To: a; b; c\nCc: d; e; f\nHello,\tsee "below" | now, please.'
    with open("mail.csv", "w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["id", "text"], *([n, body] for n in range(300))])
    assert rows(None, "mail.csv") == [(str(n), body, None) for n in range(300)]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (",type,about\n0,text,the minutes\n1,video,the film\n", ["text\nthe minutes", "video\nthe film"]),
        (",review\n0,great phone\n1,poor phone\n", ["great phone", "poor phone"]),
        (
            "2026-01-05\tPaid the plumber\t120\n2026-01-06\tBought paint\t30\n",
            ["Paid the plumber", "Bought paint"],
        ),
        ("review\nGreat, love it\nBad, sent back\n", ["Great, love it", "Bad, sent back"]),
        ("Survey\ncity,remark\nOslo,cold\nRome,warm\n", ["Oslo\ncold", "Rome\nwarm"]),
        ("id,label\n1,Red running shoes\n", ["Red running shoes"]),
        ("id,text,code\n1,words,A1\n2,,INV-42\n", ["words", "INV-42"]),
        ('id, text, day\n1, "one, two", 2 Mar 2026\n', ["one, two"]),
    ],
)
def test_no_row_is_lost_to_an_unusual_header(content, texts):
    assert [text for _, text, _ in rows(content)] == texts


def test_a_first_row_of_data_is_not_taken_for_a_header():
    assert [text for _, text, _ in rows("1,first remark\n2,second remark\n")] == [
        "first remark",
        "second remark",
    ]


def test_with_no_column_named_all_text_columns_are_taken():
    content = "doc_id,city,review,stars,seen\nd1,Lisbon,The trams were a delight,5,2026-01-02\n"
    fields = {"city": "Lisbon", "stars": "5", "seen": "2026-01-02"}
    assert rows(content) == [("d1", "Lisbon\nThe trams were a delight", fields)]


def test_a_text_column_is_joined_by_other_prose_but_not_by_categories():
    content = "title,text,status\nPrinter jams every day,It eats paper,open\n"
    assert rows(content) == [("1", "Printer jams every day\nIt eats paper", {"status": "open"})]


def test_named_columns_are_found_in_any_case_or_refused_by_name():
    content = "Code,Body,Note\nx1,the body,a note\n"
    assert rows(content, text_column="body", id_column="CODE") == [("x1", "the body", {"Note": "a note"})]
    with pytest.raises(UnreadableFile, match="no column 'bdy', only 'Code', 'Body', 'Note'"):
        rows(content, text_column="bdy")


def test_json_lines_and_parquet_keep_their_types():
    records = [{"id": 7, "text": "one thing", "score": 1.5}, {"id": 8, "text": "another", "score": None}]
    pq.write_table(pa.Table.from_pylist(records), "table.parquet")
    expected = [("7", "one thing", {"score": 1.5}), ("8", "another", None)]
    assert rows("\n".join(map(json.dumps, records)), "table.jsonl") == rows(None, "table.parquet") == expected


def test_every_sheet_of_a_workbook_is_read():
    book = openpyxl.Workbook()
    book.active.title = "May"
    for row in (["Orders"], [], ["id", "text", "day"], [12, "a red chair", datetime.date(2026, 5, 1)]):
        book.active.append(row)
    june = book.create_sheet("June")
    for row in (["id", "text"], [13, "a blue lamp"]):
        june.append(row)
    book.save("orders.xlsx")
    assert rows(None, "orders.xlsx") == [
        ("12", "a red chair", {"day": "2026-05-01", "sheet": "May"}),
        ("13", "a blue lamp", {"sheet": "June"}),
    ]
    assert rows(None, "orders.xlsx", sheet="june") == [("13", "a blue lamp", None)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save("book.xlsx")
    return Path("book.xlsx")


PEOPLE = "Ada,poet,36,1815\nBo,cook,50,1901\nCy,judge,61,1950\n"


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Some\nnotes,,on,top\nand,,,more\nName,Job,Age,Born\n", "Name,Job,Age,Born"),
        ("Person,,Life,Years\nName,Job,Age,Born\n", "Name,Job,Age,Born"),
        ("Name,,Age,Born\nDi,nurse,unknown,n/a\n", "Name,column 2,Age,Born"),
        ("Name,,Age,Born\nDi,nurse,young,1990\n", "Name,column 2,Age,Born"),
    ],
)
def test_the_header_is_found_under_notes_that_are_nearly_as_wide(top, names):
    Path("people.csv").write_text(top + PEOPLE)
    assert only_table(Path("people.csv"), Columns()).columns == names.split(",")


def test_rows_without_ids_go_by_their_numbers_in_the_sheet():
    cells = [[], ["Title"], ["text", "label", "split"], ["a", "x", "test"], [], ["b", "y", "train"]]
    path = workbook(Data=[*cells, ["c", "x", "train"]])
    assert examples_from(path, {}, labelled=True).ids == ["row 6", "row 7"]
    assert (list(documents := Documents(path)), documents.ids) == (["b", "c"], ["6", "7"])
    Path("a.csv").write_text('text,label\n"two\nlines",x\n\nlast,y\n')
    assert examples_from(Path("a.csv"), {}, labelled=True).ids == ["line 2", "line 5"]


def test_the_only_sheet_that_can_be_meant_is_taken(caplog):
    quotes, totals = [["Quote", "Kind"], ["To be", "play"]], [["Month", "Sum"], ["May", 3]]
    path = workbook(Hello=[["Do not sort the first column."]], Blank=[["Quote", "Kind"]], Quotes=quotes)
    assert only_table(path, Columns()).sheet == "Quotes"
    assert "Taking the sheet 'Quotes' of 'Hello', 'Blank', 'Quotes'" in caplog.text
    path = workbook(Totals=totals, Quotes=quotes, Texts=[["text"], ["one"], ["two"]])
    for columns in (ExampleColumns(label_column="kind"), Columns().after({"text_column": ["Quote"]})):
        assert only_table(path, columns).sheet == "Quotes"
    with pytest.raises(UsageError, match="'Totals', 'Quotes', 'Texts'; give --sheet"):
        only_table(path, Columns())


def test_a_cell_that_is_no_date_is_a_problem_only_in_a_named_column():
    (path := Path("a.csv")).write_text("text,date\none,2026-01-02\ntwo,soon\nthree,2026-01-04\n")
    assert [item.date for item in read_file(path, columns=DatedColumns())] == [
        "2026-01-02",
        None,
        "2026-01-04",
    ]
    with pytest.raises(UnreadableFile, match="'soon' is not a date"):
        list(read_file(path, columns=DatedColumns(date_column="date")))
