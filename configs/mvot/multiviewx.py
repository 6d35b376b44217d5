"""The paper's M-MVOT on MultiviewX. Train multiviewx_pretrain.py first."""

_base_ = ["../_base_/mvdetr.py"]

model = dict(fusion=dict(num_cameras=6), head=dict(loss=dict(tau=20.0)))
load_from = "work_dirs/multiviewx_pretrain/epoch_10.pth"

data_root = "data/MultiviewX/"
dataset = dict(type="MultiviewXDataset", data_root=data_root)
train_dataloader = dict(dataset=dataset)
val_dataloader = dict(dataset=dataset)
test_dataloader = dict(dataset=dataset)
