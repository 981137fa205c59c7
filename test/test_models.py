import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from suplid_ros import Detector, Settings, SuplidError
from suplid_ros.models import dinov2
from suplid_ros.models.base import Normaliser
from suplid_ros.models.catalogue import BUNDLED
from suplid_ros.models.checkpoints import load_checkpoint
from suplid_ros.models.hub import model_file
from suplid_ros.models.loading import load_model
from suplid_ros.models.module import ModuleModel
from suplid_ros.models.wideresnet import DeepLabWideResNet

from making import TinyNetwork, horse, labelled_set

CPU = torch.device("cpu")
FRAME = torch.from_numpy(horse(width=224)[0])
SMALL = FRAME[60:93, 90:135]


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def distances(ours, theirs):
    pairs = zip(ours, theirs, strict=True)
    return np.array([1 - F.cosine_similarity(a.float(), b).mean().item() for a, b in pairs])


def transformers_patches(source, dtype, layers=(6, 12)):
    from transformers import AutoModel

    # Its plain attention rounds the logits, as ours does. The fused one does not.
    reference = AutoModel.from_pretrained(source, attn_implementation="eager").to(dtype)
    pixels = (FRAME / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    states = reference(pixels.permute(2, 0, 1)[None].to(dtype), output_hidden_states=True)
    return [reference.layernorm(states.hidden_states[layer])[0, -9 * 16 :] for layer in layers]


@pytest.mark.parametrize("source", ["facebook/dinov2-small", dinov2.DEFAULT_BACKBONE])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dinov2_matches_transformers(monkeypatch, source, dtype):
    """How much bfloat16 loses depends on the CPU, so transformers' own loss in it sets the bar."""
    monkeypatch.setattr(dinov2, "fast_dtype", lambda device: dtype)
    ours = dinov2.Dinov2(source, CPU)(FRAME, 0, (6, 12)).flatten(0, 1).unbind(1)
    exact = transformers_patches(source, torch.float32)
    allowed = 3 * distances(transformers_patches(source, dtype), exact) + 1e-5
    assert (distances(ours, exact) < allowed).all()
    assert allowed.max() < 0.05


@pytest.mark.parametrize(
    ("width", "registers", "name"),
    [(768, 0, "facebook/dinov2-base"), (1536, 4, "facebook/dinov2-with-registers-giant")],
)
def test_other_sizes_match_transformers_and_know_their_names(
    monkeypatch, tmp_path, width, registers, name
):
    from transformers import AutoModel, Dinov2Config, Dinov2WithRegistersConfig

    monkeypatch.setattr(dinov2, "fast_dtype", lambda device: torch.float32)
    config = (Dinov2WithRegistersConfig if registers else Dinov2Config)(
        hidden_size=width, num_attention_heads=width // 64, num_hidden_layers=1, mlp_ratio=1,
        image_size=518, patch_size=14, use_swiglu_ffn=width == 1536,
    )  # fmt: skip
    AutoModel.from_config(config).save_pretrained(tmp_path)
    ours = dinov2.Dinov2(str(tmp_path), CPU)
    theirs = transformers_patches(tmp_path, torch.float32, (1,))
    assert distances([ours(FRAME, 0, (1,)).flatten(0, 2)], theirs) < 1e-5
    assert ours.hub_name == name


def test_bfloat16_is_not_used_where_it_would_be_emulated():
    check = "from suplid_ros.runtime.devices import cpu_has_bfloat16 as has; exit(has())"
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.run([sys.executable, "-c", check], env=limited).returncode == 0


def test_the_backbone_loads_from_a_folder(suplid, detector, tmp_path):
    assert suplid("download", "-o", tmp_path)[0] == 0
    assert load_model(Settings(backbone=tmp_path)).fingerprint == detector.coreset.fingerprint
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut" / "model.safetensors").write_bytes(
        (tmp_path / "model.safetensors").read_bytes()[: 10**6]
    )
    with pytest.raises(SuplidError, match="cut short"):
        load_model(Settings(backbone=tmp_path / "cut"))


@pytest.mark.parametrize(
    "flag", [("--model", "novelty"), ("--coreset-file", BUNDLED / "novelty/coreset.safetensors")]
)
def test_download_fetches_the_backbone_that_the_model_needs(suplid, flag):
    assert suplid("download", *flag)[1].startswith("facebook/dinov2-small is stored")


def test_offline_the_cache_serves_and_its_absence_says_what_to_do(monkeypatch, detector):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert model_file(dinov2.DEFAULT_BACKBONE, dinov2.WEIGHTS_FILE).exists()
    with pytest.raises(SuplidError, match="Run `suplid download` once"):
        model_file("nobody/nothing", dinov2.WEIGHTS_FILE)


def test_a_hugging_face_model_gets_a_coreset_and_detects(suplid, tmp_path):
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    names = dict(enumerate(["sky", "road", "vegetation"]))
    config = SegformerConfig(
        hidden_sizes=[8] * 4,
        depths=[1] * 4,
        num_attention_heads=[1] * 4,
        decoder_hidden_size=12,
        id2label=names,
    )
    network = SegformerForSemanticSegmentation(config).eval()
    network.save_pretrained(tmp_path / "segformer")
    prediction = load_model(Settings(model=tmp_path / "segformer", device="cpu"))(FRAME, 0)
    torch.testing.assert_close(prediction.logits, network(Normaliser(CPU)(FRAME, 0)).logits[0])
    torch.testing.assert_close(
        network.decode_head.classifier(prediction.features.permute(2, 0, 1)), prediction.logits
    )

    with pytest.raises(SuplidError, match=r"no coreset.*suplid coreset DATA --model .*segformer"):
        Detector(model=tmp_path / "segformer")
    coreset = tmp_path / "c.safetensors"
    assert (
        suplid(
            "coreset",
            labelled_set(tmp_path / "set"),
            "--model",
            tmp_path / "segformer",
            "-o",
            coreset,
        )[0]
        == 0
    )
    detector = Detector(model=tmp_path / "segformer", coreset_file=coreset)
    assert detector.coreset.rows.labels.unique().tolist() == [0, 1, 2]  # Matched by name.
    assert (detector.settings.guidance, detector.coreset.provenance["selection"]) == (
        "weighted",
        "lid",
    )
    assert np.isfinite(detector.detect(FRAME.numpy()).score).all()


def test_a_module_that_breaks_the_protocol_is_told_how():
    with pytest.raises(SuplidError, match=r"must return \(logits, features\)"):
        ModuleModel(torch.nn.Conv2d(3, 19, 1), "mine", CPU)(FRAME, 0)
    network = TinyNetwork()
    network.class_names = ["a", "b"]
    with pytest.raises(SuplidError, match="19 logits for 2 classes"):
        ModuleModel(network, "mine", CPU)(FRAME, 0)


@pytest.fixture(scope="module")
def rpl():
    network = DeepLabWideResNet(residual=True).eval()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.1)
            layer.running_var.uniform_(0.3, 0.6)
    return network


@pytest.fixture
def loaded(tmp_path):
    def load(content, name="best.pth"):
        torch.save(content, tmp_path / name)
        try:
            return load_checkpoint(tmp_path / name, CPU)
        finally:
            (tmp_path / name).unlink()  # Half a gigabyte each.

    return load


def prefixed(prefix, weights, residual=False):
    return {
        prefix + key: value for key, value in weights.items() if residual or "residual" not in key
    }


@pytest.mark.parametrize(
    ("name", "options"), [("wrn38", {}), ("pebal", {"outputs": 20}), ("rpl", {"residual": True})]
)
def test_the_keys_are_the_published_ones(samples, name, options):
    lines = (samples.parent / "checkpoints" / f"{name}_keys.tsv").read_text().splitlines()
    published = dict(
        line.removeprefix("branch1.").split("\t") for line in lines if "proj_head" not in line
    )
    with torch.device("meta"):
        ours = DeepLabWideResNet(**options).state_dict()
    assert {key: str(list(value.shape)) for key, value in ours.items()} == published


unpickles = pytest.mark.skipif(
    torch.__version__ < "2.6", reason="this torch is unsafe for .pth files"
)


def test_an_unsafe_torch_unpickles_nothing_and_reads_safetensors(monkeypatch, tmp_path):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.5.0a0+nv24.8"))
    torch.save({}, tmp_path / "a.pth")
    with pytest.raises(SuplidError, match=r"as a \.safetensors file"):
        load_checkpoint(tmp_path / "a.pth", CPU)
    save_file({"final.6.weight": torch.zeros(19, 256, 1, 1)}, tmp_path / "a.safetensors")
    with pytest.raises(SuplidError, match=r"lacks aspp\."):  # So its keys were read.
        load_checkpoint(tmp_path / "a.safetensors", CPU)


@unpickles
@pytest.mark.slow
def test_rpl_scores_with_its_residual_branch(rpl, loaded):
    weights = prefixed("branch1.", rpl.state_dict(), residual=True)
    model = loaded(
        {"model": weights | {"branch1.residual_block.proj_head.proj.0.bias": torch.zeros(304)}}
    )
    prediction = model(SMALL, 0)
    logits, features, class_logits = (part[0] for part in rpl(Normaliser(CPU)(SMALL, 0)))
    torch.testing.assert_close(
        prediction.logits, logits, atol=1e-3, rtol=1e-3
    )  # With batch norm folded.
    torch.testing.assert_close(prediction.class_logits, class_logits, atol=1e-3, rtol=1e-3)
    assert (logits - class_logits).abs().max() > 0.01
    assert features.shape == (304, 17, 23)
    assert (model.guidance, model.refine, model.align_corners) == ("weighted", 0, True)
    del weights["branch1.residual_block.atten_aspp_final.weight"]
    with pytest.raises(SuplidError, match=r"lacks residual_block\.atten_aspp_final"):
        loaded({"model": weights})


@unpickles
@pytest.mark.slow
def test_nvidia_metaood_and_pebal_layouts(rpl, loaded):
    weights = prefixed("module.", rpl.state_dict())
    nvidia = loaded(
        {
            "state_dict": weights | {"module.criterion.nll_loss.weight": torch.ones(19)},
            "mean_iu": np.float64(0.9),
        }
    )
    metaood = loaded({"state_dict": weights, "optimizer_state_dict": {}, "loss": torch.ones(())})
    wider = torch.cat([weights["module.final.6.weight"], torch.ones(1, 256, 1, 1)])
    pebal = loaded(
        {"model": prefixed("branch1.", rpl.state_dict()) | {"branch1.final.6.weight": wider}}
    )
    assert [model.confidence for model in (nvidia, metaood, pebal)] == [
        "energy",
        "entropy",
        "energy",
    ]
    expected = rpl(Normaliser(CPU)(SMALL, 0))[2][0]
    for model in (nvidia, pebal):
        torch.testing.assert_close(model(SMALL, 0).logits, expected, atol=1e-3, rtol=1e-3)


@unpickles
def test_a_checkpoint_cannot_run_code(loaded, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(SuplidError, match="could run any code"):
        loaded({"state_dict": {}, "extra": Trap()})
    assert not (tmp_path / "ran").exists()


@unpickles
def test_wrong_and_cut_checkpoints_name_their_cause(loaded, tmp_path):
    with pytest.raises(SuplidError, match="not a DeepLabv3"):
        loaded(TinyNetwork().state_dict())
    torch.save(TinyNetwork().state_dict(), tmp_path / "cut.pth")
    for length in (2000, 0):
        os.truncate(tmp_path / "cut.pth", length)
        with pytest.raises(SuplidError, match="empty, cut short"):
            load_checkpoint(tmp_path / "cut.pth", CPU)
