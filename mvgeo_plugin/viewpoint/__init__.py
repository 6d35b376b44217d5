"""Scene-driven viewpoint estimation (Oramas and Tuytelaars, BMVC 2014). The scene models need no toolbox."""
