"""The recipe of duke.py on Market-1501, which the paper does not use."""

_base_ = ["duke.py"]

model = dict(head=dict(num_classes=751))

data_root = "data/Market-1501/"
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(type="Market1501Dataset", data_root=data_root))
