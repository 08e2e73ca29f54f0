import os

import torch
from transformers import LlamaConfig, LlamaForCausalLM

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.manual_seed(0)
sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
llama = LlamaForCausalLM(
    LlamaConfig(vocab_size=51, num_hidden_layers=1, tie_word_embeddings=True, **sizes)
)
llama.save_pretrained("small-llama")
# Each token is followed by the seventh after it.
batches = 3 + (torch.randint(48, (30, 8, 1)) + 7 * torch.arange(9)) % 48
torch.save(batches, "batches.pt")


def check_training():
    optimizer, losses = torch.optim.AdamW(llama.parameters(), lr=0.01), []
    for ids in batches:
        losses.append(llama(ids, labels=ids).loss)
        losses[-1].backward()
        torch.nn.utils.clip_grad_norm_(llama.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    trained = LlamaForCausalLM.from_pretrained("trained")
    assert trained.lm_head.weight is trained.model.embed_tokens.weight
    assert trained(ids, labels=ids).loss < losses[0] / 2
    torch.testing.assert_close(
        trained.state_dict(), llama.state_dict(), atol=1e-3, rtol=0
    )
    text = llama.generate(ids[:1, :3], max_new_tokens=8)
    assert all(torch.equal(torch.load(f"text{rank}.pt"), text) for rank in (0, 1))


def check(head):
    check_training()
    assert head.weight.grad.any()
