"""Folders described as mappings."""


def write_tree(root, files):
    """Write {relative path: text or bytes} under `root`, and return `root`. None deletes a file."""
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root
