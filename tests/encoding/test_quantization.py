import pytest
import torch
from torch import nn

from ed_assist import demo
from ed_assist.core.corpus import Split, sentences_of
from ed_assist.encoding import quantization
from ed_assist.encoding.encoder import Encoder, TokenEncoder
from ed_assist.encoding.features import DEPTHS
from ed_assist.models.triggers.settings import DEFAULT_ENCODER

pytestmark = pytest.mark.skipif(
    not quantization.is_supported(torch.device("cpu")), reason="this processor keeps floats"
)


@pytest.mark.parametrize("bias", [True, False])
def test_rows_of_any_size_keep_their_precision_beside_each_other(bias):
    torch.manual_seed(0)
    layer = nn.Linear(64, 8, bias).requires_grad_(False)
    layer.weight[0], layer.weight[1] = 0, 1  # the second has the largest sums that can occur
    rows = torch.cat([torch.randn(2, 64), torch.ones(1, 64), torch.zeros(1, 64)])
    rows = (rows * torch.tensor([[1e-3], [1e4], [1], [1]]))[None]
    errors = (quantization.QuantizedLinear(layer)(rows) - layer(rows)).norm(dim=2)
    assert (errors <= 0.05 * layer(rows).norm(dim=2)).all()


@torch.no_grad()
def test_the_quantized_encoder_gives_nearly_the_same_vectors():
    texts = [x.tokens for x in sentences_of(demo.documents(Split.DEV))[:20]]
    model = TokenEncoder(Encoder(DEFAULT_ENCODER), DEPTHS).eval()
    exact, _ = model(texts)
    quantization.quantize(model)
    assert 0.997 < torch.cosine_similarity(model(texts)[0], exact).mean() < 0.99999


@torch.no_grad()
def test_an_encoder_with_huge_values_in_a_few_dimensions_keeps_its_floats(small_encoder):
    model, texts = TokenEncoder(Encoder(small_encoder), DEPTHS).eval(), [["Troops", "withdrew"]]
    feed_forward = model.model.encoder.layer[0]
    feed_forward.intermediate.dense.bias[0], feed_forward.output.dense.weight[:, 0] = 1e4, 0
    exact, _ = model(texts)
    quantization.quantize(model)
    assert torch.equal(model(texts)[0], exact)
