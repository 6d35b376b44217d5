Collections:
  - Name: Fisheye matching
    README: configs/fisheye/README.md

Models:
  - Name: fisheye_demo
    In Collection: Fisheye matching
    Config: configs/fisheye/demo.py
  - Name: fisheye_frida
    In Collection: Fisheye matching
    Config: configs/fisheye/frida.py
  - Name: fisheye_frida_appearance
    In Collection: Fisheye matching
    Config: configs/fisheye/frida_appearance.py
  - Name: fisheye_frida_cbd
    In Collection: Fisheye matching
    Config: configs/fisheye/frida_cbd.py
  - Name: fisheye_frida_fusion
    In Collection: Fisheye matching
    Config: configs/fisheye/frida_fusion.py
  - Name: fisheye_frida_ppd
    In Collection: Fisheye matching
    Config: configs/fisheye/frida_ppd.py
  - Name: fisheye_frida_psmd
    In Collection: Fisheye matching
    Config: configs/fisheye/frida_psmd.py
  - Name: fisheye_frida_pstd
    In Collection: Fisheye matching
    Config: configs/fisheye/frida_pstd.py
  - Name: fisheye_own_room
    In Collection: Fisheye matching
    Config: configs/fisheye/own_room.py
  - Name: fisheye_own_room_fusion
    In Collection: Fisheye matching
    Config: configs/fisheye/own_room_fusion.py
  - Name: fisheye_terrace_cpu
    In Collection: Fisheye matching
    Config: configs/fisheye/terrace_cpu.py
