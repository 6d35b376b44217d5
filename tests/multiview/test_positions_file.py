import numpy as np
import pytest

from mvgeo_plugin.multiview.positions_file import read_positions, write_positions

EXPECTED = {3: [[1.5, -2.25], [4.0, 0.5]], 7: []}
FORMS = {
    "clean.csv": "frame,x,y\n3,1.5,-2.25\n3,4,0.5\n7,,\n",
    "windows.CSV": '\ufeff"Frame","X","Y"\r\n\r\n"3","1.5","-2.25"\r\n3.0, 4 , 0.5\r\n,,\r\n7\r\n',
    "european.csv": "sep=;\nExport of Monday\nframe;x;y\n3;1,5;-2,25\n3;4;0,5\n7;;\n",
    "tabs.txt": "id\ty\tx\tframe_id\n1\t-2.25\t1.5\t003\n\t\t\t7\n2\t0.5\t4\t003\n",
    "spaces.txt": "frame  x  y\n  3  1.5 -2.25 \n# a comment\n3 4 5e-1\n7\n",
    "units.csv": "frame,x (cm),y_mm\ncam1_3.jpg,150,-2250\ncam1_3.jpg,400,500\ncam1_7.jpg,,\n",
    "by_frame.json": '{"3": [[1.5, -2.25], {"x": 4, "y": 0.5}], "7": []}',
    "rows.JSON": '[{"frame": 3, "x": 1.5, "y": -2.25}, {"Frame": 3, "X": 4, "Y": 0.5}, '
    '{"frame": 7, "x": null, "y": null}]',
}


def read(path):
    return {frame: people.positions.round(9).tolist() for frame, people in read_positions(path).items()}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_people(tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name].encode())
    assert read(tmp_path / name) == EXPECTED


def test_written_positions_read_back_in_metres_whatever_the_scenes_unit(tmp_path):
    with write_positions(tmp_path / "found.csv") as write:
        for frame, people in EXPECTED.items():
            write(f"{frame:06d}", np.reshape(people, (-1, 2)), np.ones(len(people)))
    assert {
        frame: people.positions.tolist() for frame, people in read_positions(tmp_path / "found.csv", "mm").items()
    } == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "3,1.5,2\n", "no header"),
        ("a.csv", "frame,x,y,X\n", "named once"),
        ("a.csv", "frame,x,y\n3,1,5,2,5\n", "line 2 has more values"),
        ("a.csv", 'frame,x,y\n3,"1,250",2\n', "line 2: the comma in '1,250'"),
        ("a.csv", "frame;x;y\n3;1.250;2,5\n", "decimals or thousands"),
        ("a.csv", "frame,x,y\n\n3,1,\n", "line 3: y must be a number"),
        ("a.csv", "frame;x;y\n3;1.200;850\n", "could mean thousands"),
        ("a.csv", "frame,x,y\n1.69712E+12,1,1\n", "has been rounded"),
        ("a.csv", "frame,x,y\n3,nan,1\n", "x must be a number"),
        ("a.csv", "frame,x,y\n3.5,1,1\n", "whole number"),
        ("a.csv", "frame,x,y\n,1,1\n", "frame must be a number"),
        ("a.json", '{"3": [[1, 2, 3]]}', "frame 3: expected"),
        ("a.json", '{"3": [[1, 2]], "3": [[3, 4]]}', "'3' is given twice"),
        ("a.json", '[{"x": 1, "y": 2}]', "entry 1: frame must be"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read(tmp_path / name)
