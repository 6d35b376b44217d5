"""The paper's M-MVOT on Wildtrack. Train wildtrack_pretrain.py first."""

_base_ = ["../_base_/mvdetr.py"]

model = dict(fusion=dict(num_cameras=7), head=dict(loss=dict(tau=1.0)))
load_from = "work_dirs/wildtrack_pretrain/epoch_10.pth"

data_root = "data/Wildtrack/"
dataset = dict(type="WildtrackDataset", data_root=data_root)
train_dataloader = dict(dataset=dataset)
val_dataloader = dict(dataset=dataset)
test_dataloader = dict(dataset=dataset)
