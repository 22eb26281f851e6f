"""YAML in and out, exactly as kustomize reads and writes it."""

from gitops.manifest.yaml.reader import Document, find_line, outline_file, read_documents, read_settings
from gitops.manifest.yaml.spelling import Spelt, read_scalar, settle, source_text, texts_in
from gitops.manifest.yaml.strings import is_written_plain
from gitops.manifest.yaml.writer import write_documents

__all__ = [
    "Document",
    "Spelt",
    "find_line",
    "is_written_plain",
    "outline_file",
    "read_documents",
    "read_scalar",
    "read_settings",
    "settle",
    "source_text",
    "texts_in",
    "write_documents",
]
