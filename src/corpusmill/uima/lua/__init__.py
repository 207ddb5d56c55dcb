"""DUUI's communication layers: Lua scripts written against Java, run in a sandbox without it."""
