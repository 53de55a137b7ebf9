"""Fine-tuning a small DeBERTa on pairs of texts, and rounding it to a size that can be shipped.

The forward pass is written out: the library's scores all 512 distances, which is most of the work
for short texts.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch.nn import Linear, functional
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from abhimem.extract import encoder, weights
from abhimem.reconcile.take_backs import model
from abhimem.reconcile.take_backs.model import HEADS, MAX_PIECES, Pair
from training.minilm import quantised, round_rows

BASE = "cross-encoder/nli-deberta-v3-xsmall"
FROZEN_LAYERS = 4  # they are rounded first, so that the others learn to make up for it
_PIECES = 6500
_LAYER_STEP, _PIECE_STEP, _DISTANCE_STEP = 1.2, 0.65, 0.15  # in standard deviations of a row
_HEAD_RATE_FACTOR, _WARM_UP = 4, 20
_ROW_NOISE, _FINEST, _COARSEST = 0.003, 0.6, 8  # in log-odds, and steps as above
_BATCH, _TAG_EFFECT = 25, 0.1
_DAMPING = 0.01
_DISTANCE_REPEATS = 8  # in rounding, a distance counts as much as this many word pieces
_WORD_START = "▁"

Dense = Callable[[Linear, torch.Tensor], torch.Tensor]


def _apply(module: Linear, inputs: torch.Tensor) -> torch.Tensor:
    return module(inputs)


class Deberta(torch.nn.Module):
    def __init__(self, texts: Iterable[str]) -> None:
        """It knows the commonest word pieces of `texts`."""
        super().__init__()
        torch.manual_seed(0)
        base = AutoModelForSequenceClassification.from_pretrained(BASE).float()
        base.requires_grad_(False)
        known, inner = _vocabulary(texts), base.deberta.encoder
        self.rows = {piece: row for row, piece in enumerate(known)}
        self.pieces = base.deberta.embeddings.word_embeddings.weight[list(known.values())]
        self.first_norm = base.deberta.embeddings.LayerNorm
        middle = inner.rel_embeddings.num_embeddings // 2
        self.distances = inner.get_rel_embedding()[middle - MAX_PIECES : middle + MAX_PIECES]
        self.layers = inner.layer
        self.layers[FROZEN_LAYERS:].requires_grad_(True)
        width = self.pieces.shape[1]
        self.heads = torch.nn.ModuleDict({name: Linear(width, 1) for name in ("head", "tagger")})
        # It starts out as the direction in which the base model finds a contradiction.
        contradicts = base.classifier.weight[0] - base.classifier.weight[1:].mean(0)
        self.heads["head"].weight.data = (contradicts @ base.pooler.dense.weight)[None] / 8
        self.piece_steps = round_rows(self.pieces, _PIECE_STEP)
        self.distance_steps = round_rows(self.distances, _DISTANCE_STEP)
        self.steps: dict[Linear, torch.Tensor] = {}
        self.effects: dict[Linear, torch.Tensor] = {}

    def forward(
        self, pairs: Sequence[Pair], dense: Dense = _apply
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-odds that each ends its fact, and that each piece is of the new state."""
        states, present = self._embedded(pairs)
        for layer in self.layers:
            states = self._layer(layer, states, present, dense)
        tags = torch.zeros(present.shape).masked_scatter(present, self.heads["tagger"](states))
        lengths = present.sum(1)
        return self.heads["head"](states[lengths.cumsum(0) - lengths])[:, 0], tags

    def fit(self, losses: Iterable[torch.Tensor], steps: int, rate: float) -> None:
        groups = [
            {"params": self.layers[FROZEN_LAYERS:].parameters()},
            {"params": self.heads.parameters(), "lr": _HEAD_RATE_FACTOR * rate},
        ]
        optimiser = torch.optim.AdamW(groups, lr=rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / _WARM_UP, 1 - step / steps)
        )
        total = 0.0
        for number, loss in enumerate(losses, 1):
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.parameters(), 1)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            total += loss.item()
            if number % 25 == 0:
                print(f"DeBERTa: step {number} of {steps}, loss {total / 25:.2f}", flush=True)
                total = 0

    def weigh_rows(self, pairs: Sequence[Pair]) -> None:
        """Measure how much the answers depend on each row. Those that matter get more bits."""

        def watch(module: Linear, inputs: torch.Tensor) -> torch.Tensor:
            def add(gradient: torch.Tensor) -> None:
                own = gradient.square().sum(0) / len(pairs)
                self.effects[module] = self.effects.get(module, 0) + own

            if (outputs := module(inputs)).requires_grad:
                outputs.register_hook(add)
            return outputs

        for start in range(0, len(pairs), _BATCH):
            log_odds, tags = self(pairs[start : start + _BATCH], watch)
            (log_odds.sum() + _TAG_EFFECT * (tags * torch.randn_like(tags)).sum()).backward()
        self.zero_grad()

    @torch.no_grad()
    def round_layers(self, count: int, pairs: Sequence[Pair]) -> None:
        """Round the first few so that, for these pairs, they give what they gave before."""
        exact, present = self._embedded(pairs)
        states = exact
        for layer in self.layers[:count]:
            exact, states = self._round_layer(layer, exact, states, present)

    def _round_layer(
        self, layer: torch.nn.Module, exact: torch.Tensor, own: torch.Tensor, present: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        wanted = {}

        def note(module: Linear, inputs: torch.Tensor) -> torch.Tensor:
            wanted[module] = module(inputs)
            return wanted[module]

        def round_first(module: Linear, inputs: torch.Tensor) -> torch.Tensor:
            if module not in self.steps:
                distances = list(range(len(own), len(inputs))) * _DISTANCE_REPEATS
                rows = [*range(len(own)), *distances]
                self.steps[module] = _round_to_fit(
                    module, inputs[rows], wanted[module][rows], self.effects.get(module)
                )
            return module(inputs)

        exact = self._layer(layer, exact, present, note)
        return exact, self._layer(layer, own, present, round_first)

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        """Under the names that MiniLM's have."""
        found = {
            "layers": torch.tensor(len(self.layers)),
            **quantised("pieces", self.pieces, self.piece_steps),
            **quantised("distances", self.distances, self.distance_steps),
        }
        modules = [("embeddings.LayerNorm", self.first_norm), *self.heads.items()]
        for long_name, module in [*modules, *self.layers.named_modules(prefix="encoder.layer")]:
            name = long_name.removesuffix("_proj")
            if isinstance(module, Linear | torch.nn.LayerNorm):
                found |= {f"{name}.weight": module.weight, f"{name}.bias": module.bias}
            if module in self.steps:
                found |= quantised(f"{name}.weight", module.weight, self.steps[module])
        arrays = {name: tensor.detach().numpy() for name, tensor in found.items()}
        for name in [name for name in arrays if f"{name}.step" in arrays and name != "distances"]:
            arrays |= weights.packed(name, arrays.pop(name))
        return arrays | {"vocabulary": np.array(list(self.rows), np.uint32)}

    def _embedded(self, pairs: Sequence[Pair]) -> tuple[torch.Tensor, torch.Tensor]:
        """The pieces of all pairs, end to end, and which places of a padded batch they fill."""
        rows = [[self.rows[one.hashed] for one in model.pieces(pair, self.rows)] for pair in pairs]
        lengths = torch.tensor(list(map(len, rows)))
        states = self.first_norm(self.pieces[[row for own in rows for row in own]])
        return states, torch.arange(lengths.max()) < lengths[:, None]

    def _layer(
        self,
        layer: torch.nn.Module,
        states: torch.Tensor,
        present: torch.Tensor,
        dense: Dense = _apply,
    ) -> torch.Tensor:
        batch, count = present.shape
        own, places = layer.attention.self, present.flatten().nonzero()[:, 0]

        def by_head(rows: torch.Tensor) -> torch.Tensor:
            padded = rows.new_zeros(batch * count, rows.shape[1]).index_copy(0, places, rows)
            return padded.view(batch, count, HEADS, -1).permute(2, 0, 1, 3).contiguous()

        def by_distance(rows: torch.Tensor, table: torch.Tensor, at: torch.Tensor) -> torch.Tensor:
            scores = rows.flatten(1, 2) @ table.view(2 * count, HEADS, -1).permute(1, 2, 0)
            return scores.view(HEADS, batch, count, -1).gather(3, at.expand(HEADS, batch, -1, -1))

        both = torch.cat([states, self.distances[MAX_PIECES - count : MAX_PIECES + count]])
        query, as_query = dense(own.query_proj, both).split([len(states), 2 * count])
        key, as_key = dense(own.key_proj, both).split([len(states), 2 * count])
        query, key, value = by_head(query), by_head(key), by_head(dense(own.value_proj, states))
        distance = torch.arange(count)[:, None] - torch.arange(count) + count
        scores = query @ key.mT + by_distance(query, as_key, distance)
        scores = (scores + by_distance(key, as_query, distance.T).mT) / (3 * key.shape[-1]) ** 0.5
        attended = scores.masked_fill(~present[:, None], -torch.inf).softmax(-1) @ value
        attended = attended.permute(1, 2, 0, 3).reshape(batch * count, -1).index_select(0, places)
        output = layer.attention.output
        states = output.LayerNorm(states + dense(output.dense, attended))
        inner = functional.gelu(dense(layer.intermediate.dense, states))
        return layer.output.LayerNorm(states + dense(layer.output.dense, inner))


def _round_to_fit(
    module: Linear, inputs: torch.Tensor, wanted: torch.Tensor, effects: torch.Tensor | None
) -> torch.Tensor:
    """In place, a column at a time: those still to come make up for each one's error, as in GPTQ.

    Returns each row's step.
    """
    centred = inputs - inputs.mean(0)
    moments = (centred.T @ centred).double()
    moments += _DAMPING * moments.diag().mean() * torch.eye(len(moments))
    drift = (centred.T @ (wanted - module(inputs))).double()  # from the layers rounded before
    order = moments.diag().argsort(descending=True)
    columns = (module.weight.T + torch.linalg.solve(moments, drift).float())[order].contiguous()
    spread = torch.linalg.cholesky(moments[order][:, order].inverse(), upper=True).float()
    deviation = module.weight.std(dim=1)
    step = _LAYER_STEP * deviation
    if effects is not None:  # each row is then to add as much noise to the answer
        noise = effects * spread.diag().pow(-2).sum() / len(inputs) / 12
        step = (_ROW_NOISE / noise.sqrt()).clamp(_FINEST * deviation, _COARSEST * deviation)
    step = step.half().float()
    errors = torch.zeros_like(columns)
    for at in range(len(columns)):
        column = columns[at] - spread[:at, at] @ errors[:at]
        columns[at] = (column / step).round().clamp(-127, 127) * step
        errors[at] = (column - columns[at]) / spread[at, at]
    module.weight.data = columns[order.argsort()].T.contiguous()
    module.weight.requires_grad_(False)
    module.bias.data = wanted.mean(0) - module.weight @ inputs.mean(0)
    return step[:, None]


def _vocabulary(texts: Iterable[str]) -> dict[int, int]:
    """The commonest of the model's word pieces, by the hash of the name that BERT would give."""
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    counts = Counter(piece for text in texts for piece in set(tokenizer.tokenize(text.lower())))
    known = tokenizer.get_vocab()
    marks = [encoder.START, encoder.END, encoder.UNKNOWN]
    plain = [piece for piece in known if piece.replace(_WORD_START, "a").isascii()]
    plain = [p for p in plain if p == p.lower() and encoder.WORD.fullmatch(p.lstrip(_WORD_START))]
    letters = sorted(piece for piece in plain if len(piece.lstrip(_WORD_START)) == 1)
    by_use = sorted(plain, key=lambda piece: (-max(counts[piece], 1), known[piece]))
    chosen = {mark: known[mark] for mark in marks}
    for piece in list(dict.fromkeys(letters + by_use))[:_PIECES]:
        starts_word = piece.startswith(_WORD_START)
        chosen[piece[1:] if starts_word else encoder.INSIDE + piece] = known[piece]
    return {weights.hashed(name): row for name, row in chosen.items()}
