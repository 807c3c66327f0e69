"""Why a classifier decided, or a search matched, as it did."""
