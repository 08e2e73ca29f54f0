"""Embeds sentences with BERT's published table, packed, and compares with transformers.

    python examples/bert.py [SENTENCE...]

This downloads the model.
"""

import argparse

import torch
from transformers import AutoModel, AutoTokenizer

import tokir.torch

SENTENCES = [
    "Hello.",
    "A batch is as wide as its longest sentence, and the others are padded.",
    "Packing leaves the padding out.",
    "Tokenization splits unfamiliar words, such as bufferization, into pieces.",
]


def embed_packed(
    words: torch.nn.Embedding, ids: torch.Tensor, mask: torch.Tensor
) -> torch.Tensor:
    """Looks up only the real tokens, and puts their rows back into the batch."""
    tokens, indices, cu_seqlens, longest, _ = tokir.torch.unpad_input(ids, mask)
    print(f"{len(tokens)} tokens in {ids.numel()} slots, at most {longest} in a row")
    print(f"cu_seqlens: {cu_seqlens.tolist()}")
    packed = tokir.torch.ParallelEmbedding.from_embedding(words)(tokens)
    return tokir.torch.pad_input(packed, indices, *ids.shape)


def compare(model: torch.nn.Module, ids: torch.Tensor, mask: torch.Tensor) -> None:
    words, is_real = model.get_input_embeddings(), mask.bool()
    rows = embed_packed(words, ids, mask)
    exactly = {"rtol": 0, "atol": 0}
    torch.testing.assert_close(rows, words(ids) * is_real[..., None], **exactly)
    print("The embeddings are those of transformers, with zeros for the padding.")

    ours = model(inputs_embeds=rows, attention_mask=mask).last_hidden_state
    theirs = model(input_ids=ids, attention_mask=mask).last_hidden_state
    torch.testing.assert_close(ours[is_real], theirs[is_real])
    print("So are the last hidden states of the real tokens.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--model", default="google-bert/bert-base-uncased")
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    batch = tokenizer(
        arguments.sentences, padding=True, truncation=True, return_tensors="pt"
    )
    model = AutoModel.from_pretrained(arguments.model).eval().requires_grad_(False)
    compare(model, batch["input_ids"], batch["attention_mask"])


if __name__ == "__main__":
    main()
