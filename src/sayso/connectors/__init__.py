"""Outside systems that Sayso reads and changes. Each owns its settings model."""
