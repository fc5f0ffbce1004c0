"""The one error that means "your input", as opposed to "our fault"."""


class InputError(ValueError):
    """Bad data, a bad file or a bad parameter. The message is one line that names the cause."""


def install_command(extra: str) -> str:
    """The command that installs an extra. It names the packages themselves, since phishtree is on no index."""
    from importlib.metadata import requires

    wanted = f"extra == '{extra}'"
    parts = (requirement.replace('"', "'").partition(";") for requirement in requires("phishtree") or ())
    # A requirement with a further condition, such as a platform, is only a speed-up.
    return "pip install " + " ".join(f'"{name.strip()}"' for name, _, marker in parts if marker.strip() == wanted)
