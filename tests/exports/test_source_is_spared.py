def test_an_export_never_replaces_the_source(tmp_path, cli, prefect):
    source = tmp_path / "lines.jsonl"
    source.write_text(text := '{"id": "a", "text": "one"}\nnot a record\n')
    cli("import", source)
    assert "source" in cli("export", "lines", "import", source, "--overwrite", code=2).err
    assert source.read_text() == text
