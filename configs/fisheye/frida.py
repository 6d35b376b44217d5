"""Our matcher on FRIDA, which has not been run here. The folder needs a `cameras.json`."""

_base_ = ["own_room.py"]

model = dict(prior=dict(person_height=1.68))

data_root = "data/FRIDA/"
train_dataloader = dict(dataset=dict(type="FRIDADataset", data_root=data_root))
test_dataloader = dict(dataset=dict(type="FRIDADataset", data_root=data_root))
