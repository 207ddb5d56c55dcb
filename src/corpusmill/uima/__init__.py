"""UIMA without Java: type systems, the CAS, XMI, and the Lua scripts of DUUI's components."""
