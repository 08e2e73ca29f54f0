import torch
from transformers import DeepseekV3Config
from transformers.models.deepseek_v3.modeling_deepseek_v3 import DeepseekV3TopkRouter

torch.manual_seed(0)
tensor_parallel_group = None
whole_embedding, model = torch.nn.Embedding(50257, 768), torch.nn.Tanh()
ids, targets = torch.randint(50257, (2, 2, 3))

block = torch.nn.Module()
block.gate = theirs = DeepseekV3TopkRouter(DeepseekV3Config())
torch.nn.init.normal_(theirs.weight, std=0.01)


def check(loss, router):
    logits = model(whole_embedding(ids)) @ whole_embedding.weight.T
    torch.testing.assert_close(
        loss, torch.nn.functional.cross_entropy(logits.mT, targets)
    )
    tokens = torch.randn(3, 7168)
    assert torch.equal(*(gate(tokens)[2].sort().values for gate in (router, theirs)))
