"""Commands that check Sayso's promises from outside. docs/promises.md describes them."""
