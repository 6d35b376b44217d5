"""The recipe of duke.py on MSMT17, which the paper does not use."""

_base_ = ["duke.py"]

model = dict(head=dict(num_classes=1041))

data_root = "data/MSMT17/"
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(type="MSMT17Dataset", data_root=data_root))
