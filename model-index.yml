Import:
  - configs/mvot/metafile.yml
