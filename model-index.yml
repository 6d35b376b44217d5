Import:
  - configs/mvot/metafile.yml
  - configs/hcs/metafile.yml
