"""The page and the sentences of `visaudit audit`."""
