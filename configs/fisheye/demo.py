"""A rendered classroom under three fisheyes. It learns how tall the children are, and downloads nothing."""

_base_ = ["own_room.py"]

data_root = "data/SyntheticFRIDA/"
train_dataloader = dict(dataset=dict(type="SyntheticFRIDADataset", data_root=data_root, segments=[1]))
test_dataloader = dict(dataset=dict(type="SyntheticFRIDADataset", data_root=data_root, segments=[2]))
headline_scores = "QMS|mAP|precision|count_error"
