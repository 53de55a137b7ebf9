"""Fine-tuning MiniLM, and rounding it to a size that can be shipped."""

import random
from collections import Counter
from collections.abc import Iterator

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from abhimem.learn import classifier, features, weights
from training.examples import Example

BASE = "sentence-transformers/all-MiniLM-L6-v2"
_PIECES = 7000
# All six layers at 2.7 bits a weight did better than four at 3.4, and than training them rounded.
_LAYER_STEP, _PIECE_STEP = 0.68, 0.65  # for rounding, in standard deviations of a row
_RATE, _HEAD_RATE, _WARM_UP, _BATCH = 1e-4, 1e-3, 40, 32
_HEAD_START_SCALE = 0.1
_LENGTH_JITTER = 4  # in word pieces, so that batches differ from one epoch to the next
_FIRST_WORD_ID = 1996  # before it, the vocabulary has special pieces and single characters
_MADE_UP_SHARES = (0.9, 0.3)  # in each epoch, so that the last is mostly real
_PLAIN_NEGATIVE_SHARE, _REQUEST_WEIGHT = 0.6, 0.5
_MADE_UP_OFFSET = 1.5  # in log-odds: more of the made-up sentences last


class Trainer:
    def __init__(self, examples: list[Example]) -> None:
        torch.manual_seed(0)
        self.examples = [one for one in examples if one.is_english]
        no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
        self.model = AutoModel.from_pretrained(BASE, add_pooling_layer=False, **no_dropout)
        self.model.embeddings.requires_grad_(False)
        self.head = torch.nn.Linear(self.model.config.hidden_size, 2)
        self.head.weight.data *= _HEAD_START_SCALE
        self.ids = _vocabulary(self.examples)
        self.steps = {
            "pieces": round_rows(self.model.embeddings.word_embeddings.weight, _PIECE_STEP)
        }

    def log_odds(self, texts: list[str]) -> torch.Tensor:
        """For each, that it lasts and that it asks to be remembered."""
        rows = [
            torch.tensor([self.ids[p] for p in classifier.word_pieces(text, self.ids)])
            for text in texts
        ]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        present = ids > 0
        states = self.model(input_ids=ids, attention_mask=present.long()).last_hidden_state
        return self.head((states * present[..., None]).sum(1) / present.sum(1, keepdim=True))

    def train(self) -> None:
        batches = list(self._batches())
        groups = [
            {"params": self.model.encoder.parameters()},
            {"params": self.head.parameters(), "lr": _HEAD_RATE},
        ]
        optimiser = torch.optim.AdamW(groups, lr=_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / _WARM_UP, 1 - step / len(batches))
        )
        for number, batch in enumerate(batches):
            offsets = [[0.0 if one.author else _MADE_UP_OFFSET, 0] for one in batch]
            targets = [[one.target, one.request in ("with", "bare")] for one in batch]
            counts = [[1.0, _REQUEST_WEIGHT * bool(one.request)] for one in batch]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                self.log_odds([one.text for one in batch]) + torch.tensor(offsets),
                torch.tensor(targets, dtype=torch.float),
                torch.tensor(counts),
            )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            if number % 100 == 0:
                print(f"MiniLM: step {number} of {len(batches)}", flush=True)
        for name, module in self.model.named_modules():
            if isinstance(module, torch.nn.Linear):
                self.steps[name] = round_rows(module.weight, _LAYER_STEP)

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        inputs, rows = self.model.embeddings, list(self.ids.values())
        positions = inputs.position_embeddings.weight[: classifier.MAX_PIECES]
        found = {
            "layers": torch.tensor(len(self.model.encoder.layer)),
            "positions": positions + inputs.token_type_embeddings.weight[0],
            **quantised("pieces", inputs.word_embeddings.weight[rows], self.steps["pieces"][rows]),
        }
        for name, module in [*self.model.named_modules(), ("head", self.head)]:
            if isinstance(module, torch.nn.Linear | torch.nn.LayerNorm):
                found |= {f"{name}.weight": module.weight, f"{name}.bias": module.bias}
            if name in self.steps:
                found |= quantised(f"{name}.weight", module.weight, self.steps[name])
        arrays = {name: tensor.detach().numpy() for name, tensor in found.items()}
        return arrays | {"vocabulary": np.array(list(self.ids), np.uint32)}

    def _batches(self) -> Iterator[list[Example]]:
        rng = random.Random(0)
        for made_up_share in _MADE_UP_SHARES:
            chosen = []
            for one in self.examples:
                real_share = 1 if one.target else _PLAIN_NEGATIVE_SHARE
                if rng.random() < (real_share if one.author else made_up_share):
                    chosen.append(one)
            # Sentences of one length go together, so that little time is spent on padding.
            chosen.sort(
                key=lambda one: (
                    len(classifier.word_pieces(one.text, self.ids)) + _LENGTH_JITTER * rng.random()
                )
            )
            batches = [chosen[start : start + _BATCH] for start in range(0, len(chosen), _BATCH)]
            rng.shuffle(batches)
            yield from batches


def _vocabulary(examples: list[Example]) -> dict[int, int]:
    """The commonest of the model's word pieces, by hash. Rarer words fall into smaller pieces."""
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    counts = Counter(
        p for one in examples for p in set(tokenizer.tokenize(features.masked(one.text)))
    )
    known = tokenizer.get_vocab()
    letters = [piece for piece in known if piece.isascii() and len(piece.removeprefix("##")) == 1]
    needed = [classifier.START, classifier.END, classifier.UNKNOWN, *sorted(letters)]
    by_use = sorted(
        known, key=lambda piece: (-counts[piece], known[piece] < _FIRST_WORD_ID, known[piece])
    )
    chosen = list(dict.fromkeys(needed + by_use))[:_PIECES]
    return {weights.hashed(piece): known[piece] for piece in chosen}


def round_rows(weight: torch.Tensor, deviations: float) -> torch.Tensor:
    """In place. Returns each row's step."""
    step = (deviations * weight.data.std(dim=1, keepdim=True)).half().float()
    weight.data = (weight.data / step).round() * step
    return step


def quantised(name: str, weight: torch.Tensor, step: torch.Tensor) -> dict[str, torch.Tensor]:
    return {name: (weight / step).round().to(torch.int8), f"{name}.step": step}
