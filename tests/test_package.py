import ast
import doctest
import importlib
import pkgutil
import re
import sys
from pathlib import Path

import pytest
import yaml
from helpers import REPOSITORY, load_config, run
from mmengine.dataset import Compose
from mmengine.registry import DATASETS, MODELS, DefaultScope, init_default_scope

import mvgeo_plugin
from mvgeo_plugin import environment, registry
from mvgeo_plugin.paths import CONFIGS

TOOLBOXES = ("mmdet", "mmdet3d", "mmpretrain")
# The tracker's config needs a trained model, and is built in tests/reid.
SHIPPED = sorted(
    str(path.relative_to(CONFIGS)) for path in CONFIGS.glob("[!_]*/**/*.py") if "deepsort" not in path.name
)
FAMILIES = set(environment.TOOLBOX_OF_FAMILY)
PACKAGE = Path(mvgeo_plugin.__file__).parent


def imports_of(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    for path in PACKAGE.glob("*/**/*.py"):
        own = path.relative_to(PACKAGE).parts[0]
        names = [name.split(".") for name in imports_of(path)]
        used = {name[1] for name in names if name[0] == "mvgeo_plugin"} - {own}
        if own != "cli":
            assert not used & {*FAMILIES, "cli"}, path
        if own == "geometry":
            assert used <= {"files"} and not any(name[0].startswith("mm") for name in names), path


def test_import_loads_no_toolbox():
    loaded = run(sys.executable, "-c", "import sys, mvgeo_plugin.multiview; print(*sys.modules)").split()
    assert "mvgeo_plugin.multiview.losses" in loaded
    assert not {*TOOLBOXES, "mmcv", "timm"} & set(loaded)


def test_each_family_is_an_attribute_of_the_package():
    present = [name for name in FAMILIES if (PACKAGE / name).is_dir()]
    run(sys.executable, "-c", f"import mvgeo_plugin; [getattr(mvgeo_plugin, name) for name in {present}]")


def test_every_name_leads_to_a_class():
    for modules in registry.COMPONENTS.values():
        for module, names in modules.items():
            for name in names:
                assert isinstance(getattr(importlib.import_module(f"mvgeo_plugin.{module}"), name), type)


@pytest.mark.parametrize("toolbox", TOOLBOXES)
def test_no_toolbox_hides_our_names(toolbox):
    importlib.import_module(f"{toolbox}.registry")
    for root, modules in registry.COMPONENTS.items():
        # mmdet3d's registry of inferencers cannot be searched: it names a module that does not exist.
        child = root if root.name == "inferencer" else root.children.get(toolbox, root)
        for name in (name for names in modules.values() for name in names):
            assert child.get(name) is root.get(name)
    with DefaultScope.overwrite_default_scope(toolbox):
        assert MODELS.build(dict(type="MVOTLoss", tau=20)).tau == 20


def test_a_missing_toolbox_names_the_command(monkeypatch):
    monkeypatch.setattr(environment, "find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match=r"mmdet\.ResNet needs mmcv and mmdet.*setup_env\.sh full"):
        registry.build_model(dict(type="mmdet.ResNet", depth=18))


@pytest.mark.parametrize("name", SHIPPED)
def test_every_config_builds(name):
    config = load_config(name)
    assert "mvgeo_plugin" in config.custom_imports.imports
    init_default_scope(config.default_scope)
    # An appearance model loads its weights as it is built; tests/fisheye builds some.
    config.model.pop("appearance", None)
    assert list(MODELS.build(config.model).parameters())
    for loader in filter(None, map(config.get, ("train_dataloader", "val_dataloader", "test_dataloader"))):
        if name.startswith("fisheye"):
            assert DATASETS.build({**loader.dataset, "lazy_init": True}).root.parent.name == "data"
            continue
        pipeline = loader.dataset.get("dataset", loader.dataset).pipeline
        # ObjectSample reads its database when it is built.
        assert Compose([step for step in pipeline if step["type"] != "ObjectSample"]).transforms


def test_the_model_index_names_real_configs():
    for metafile in yaml.safe_load((REPOSITORY / "model-index.yml").read_text())["Import"]:
        models = yaml.safe_load((REPOSITORY / metafile).read_text())["Models"]
        assert models and all((REPOSITORY / model["Config"]).is_file() for model in models)


def test_an_unknown_config_lists_the_known():
    with pytest.raises(FileNotFoundError, match=r"mvot/demo\.py"):
        mvgeo_plugin.config_path("mvot/dmeo.py")


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(mvgeo_plugin.__path__, "mvgeo_plugin.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names if "__main__" not in name]
    assert sum(result.attempted for result in results) and not any(result.failed for result in results)


def test_every_link_in_the_docs_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    pages = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("configs/*/README.md")]
    for page in pages:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.is_file() and (not anchor or anchor in anchors(target)), (page.name, name, anchor)
    assert all(f"docs/{page.name}" in pages[0].read_text() for page in REPOSITORY.glob("docs/*.md"))
