Import:
  - configs/mvot/metafile.yml
  - configs/hcs/metafile.yml
  - configs/rptm/metafile.yml
  - configs/viewpoint/metafile.yml
  - configs/fisheye/metafile.yml
