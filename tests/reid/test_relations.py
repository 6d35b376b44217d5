"""GMS counts, their cache, and the samplers that use them."""

import csv
import os
import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
from mmengine.dataset import RepeatDataset

from mvgeo_plugin.reid import gms, gms_match_counts, relations, samplers
from mvgeo_plugin.reid.datasets import ReIDFolderDataset, VeRiDataset
from mvgeo_plugin.reid.hamming import as_words, nearest_descriptors
from mvgeo_plugin.reid.mining import mine_positives
from mvgeo_plugin.reid.relations import relation_matrices
from mvgeo_plugin.reid.samplers import IdentitySampler, RPTMSampler


@pytest.mark.parametrize(("folder", "pairs"), [("vehicle_2cam", 60), ("market1501_subset", 90)])
def test_counts_equal_opencvs(real_data, folder, pairs):
    root = real_data / "reid" / folder if pairs == 60 else Path(os.environ.get("MVGEO_MARKET", "absent"))
    if not root.is_dir():
        pytest.skip("MVGEO_MARKET does not name a folder of Market-1501's images")
    with (real_data / "reid/gms_counts.csv").open() as file:
        rows = [row for row in csv.reader(file) if row[0].startswith(folder)]
    found = [gms_match_counts([root / name.partition("/")[2] for name in names])[0, 1] for *names, _ in rows]
    assert found == [int(count) for *_, count in rows] and len(rows) == pairs


@pytest.mark.parametrize("values", [2, 256])
@pytest.mark.parametrize("count", [1, 17, 700])
def test_matching_equals_opencvs_ties_included(values, count):
    left, right = (np.random.randint(values, size=(rows, 32), dtype=np.uint8) for rows in (90, count))
    expected = [match.trainIdx for match in cv2.BFMatcher(cv2.NORM_HAMMING).match(left, right)]
    assert nearest_descriptors(as_words(left), as_words(right)).tolist() == expected


def test_a_matrix_holds_its_pairs_and_zeros_for_a_blank_image(vans, tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((1, 1), np.uint8))
    first, *others = sorted(vans.glob("image_train/0001_*"))[:4]
    cv2.imwrite(str(tmp_path / "turned.png"), np.rot90(cv2.imread(str(first))))
    paths = [first, tmp_path / "blank.png", *others, tmp_path / "turned.png"]
    counts = gms_match_counts(paths, threads=3)
    assert (counts == counts.T).all() and not counts[1].any() and not counts.diagonal().any() and counts[0, -1] > 500
    assert all(
        counts[i, j] == gms_match_counts([paths[i], paths[j]])[0, 1]
        for i, j in zip(*np.triu_indices(6, 1), strict=True)
    )
    assert gms_match_counts([]).shape == (0, 0) and gms_match_counts([first]).tolist() == [[0]]
    with pytest.raises(ValueError, match="may have 5000 images"):
        gms_match_counts([first] * 5001)


@pytest.fixture
def built(monkeypatch):
    """The first file of each identity whose matrix is computed."""
    names = []

    def counting(paths):
        counts = gms.count_matches(paths)
        names.append(paths[0].name[:4])
        return counts

    monkeypatch.setattr(relations, "count_matches", counting)
    return names


def test_the_cache_redoes_only_what_changed(vans, tmp_path, built, relation_cache):
    folder = shutil.copytree(vans / "image_train", tmp_path / "copy")

    def matrices(root):
        built.clear()
        return relation_matrices([sorted(root.glob(f"000{identity}_c00[129]*")) for identity in (1, 2, 3, 4)])

    before = sorted(folder.iterdir())
    first = matrices(folder)
    assert len(built) == 4 and sorted(folder.iterdir()) == before
    assert all((a == b).all() for a, b in zip(first, matrices(vans / "image_train"), strict=True)) and not built
    shutil.copy(before[-1], folder / "0002_c009.jpg")
    shutil.copy(before[-1], next(folder.glob("0003_c001*")))
    assert [len(matrix) for matrix in matrices(folder)] == [4, 5, 4, 4] and sorted(built) == ["0002", "0003"]
    for file, content in zip(relation_cache.iterdir(), [b"", b"\x93NUMPY", b"\x80\x02N."] * 2, strict=True):
        file.write_bytes(content)
    assert (matrices(folder)[0] == first[0]).all() and len(built) == 4


def test_an_interrupted_build_continues(vans, tmp_path, built):
    identities = [sorted(vans.glob(f"image_train/000{identity}_*"))[:2] for identity in (1, 2, 3)]
    last = identities[2][1]
    identities[2][1] = tmp_path / "cut.jpg"
    identities[2][1].write_bytes(last.read_bytes()[:900])
    with pytest.raises(ValueError, match=r"cut\.jpg: not an image"):
        relation_matrices(identities)
    shutil.copy(last, identities[2][1])
    relation_matrices(identities)
    assert sorted(built) == ["0001", "0002", "0003"]


def test_a_cache_of_format_1_is_read(tmp_path, relation_cache):
    paths = [tmp_path / "a", tmp_path / "b"]
    for path in paths:
        path.write_text(path.name)
    relation_cache.mkdir(parents=True)
    digest = "e5a01fee14e0ed5c48714f22180f25ad8365b53f9779f79dc4a3d7e93963f94a"
    np.save(relation_cache / f"{digest}.npy", np.array([[0, 7], [7, 0]], np.int32))
    assert relation_matrices([paths])[0].tolist() == [[0, 7], [7, 0]]


@pytest.mark.parametrize("rule", ["min", "mean", "max"])
def test_mining_equals_a_loop(rule):
    counts = np.triu(np.random.randint(30, size=(40, 40)) * (np.random.random((40, 40)) < 0.08), 1)
    counts, expected = counts + counts.T, []
    for row in counts:
        related = np.flatnonzero(row)
        threshold = {"min": 10, "mean": row.sum() / max(1, len(related)), "max": row.max()}[rule]
        expected.append(min(related, key=lambda index: abs(row[index] - threshold), default=-1))
    assert mine_positives(counts, rule).tolist() == expected and -1 in expected


@pytest.mark.parametrize("rule", ["min", "mean", "max"])
def test_each_anchor_is_followed_by_its_mined_positive(vans, rule):
    dataset = VeRiDataset(str(vans), indices=list(range(16))[::-1])
    paths = [dataset.get_data_info(index)["img_path"] for index in range(16)]
    pairs = {paths[a]: paths[p] for a, p in np.reshape(list(RPTMSampler(dataset, rule, seed=0)), (16, 2))}
    for own in (sorted(paths)[:8], sorted(paths)[8:]):
        mined = mine_positives(gms_match_counts(own), rule)
        assert (mined >= 0).sum() > 4
        assert all(pairs[path] == own[index] for path, index in zip(own, mined, strict=True) if index >= 0)


@pytest.fixture
def uneven(tmp_path):
    """Identities of 1, 2, 3 and 5 blank images, so that all rows are zeros."""
    for identity, count in enumerate([1, 2, 3, 5]):
        (tmp_path / f"train/{identity}").mkdir(parents=True)
        for index in range(count):
            cv2.imwrite(str(tmp_path / f"train/{identity}/{index}.png"), np.zeros((9, 9), np.uint8))
    return ReIDFolderDataset(str(tmp_path))


@pytest.mark.parametrize(("kind", "size"), [(RPTMSampler, 2), (IdentitySampler, 4)])
@pytest.mark.parametrize("ranks", [1, 2, 3, 16])
def test_epochs_are_seeded_and_split_evenly(uneven, kind, size, ranks, monkeypatch):
    labels = np.repeat(range(4), [1, 2, 3, 5])

    def epoch(rank, number=0, seed=5):
        monkeypatch.setattr(samplers, "get_dist_info", lambda: (rank, ranks))
        sampler = kind(uneven, seed=seed)
        sampler.set_epoch(number)
        assert len(list(sampler)) == len(sampler)
        return np.reshape(list(sampler), (-1, size))

    groups = np.stack([epoch(rank) for rank in range(ranks)], 1).reshape(-1, size)
    assert (labels[groups] == labels[groups[:, :1]]).all() and set(groups.ravel()) == set(range(11))
    assert (epoch(0) == epoch(0)).all()
    assert len({str(epoch(0, number)) for number in range(6)}) > 1 < len({str(epoch(0, 0, seed)) for seed in range(6)})
    if kind is RPTMSampler:
        assert sorted(groups[:11, 0]) == list(range(11)) and len(groups) < 11 + ranks
        assert ((groups[:, 0] == groups[:, 1]) == (groups[:, 0] == 0)).all()


def test_a_repeated_dataset_is_repeated_and_no_image_is_its_own_positive(vans):
    dataset = RepeatDataset(VeRiDataset(str(vans), indices=16), 3)
    anchors, positives = np.reshape(list(RPTMSampler(dataset, "max", seed=0)), (-1, 2)).T % 16
    assert set(Counter(anchors).values()) == {3} and (anchors != positives).all()
