"""Which parts of a long text are kept."""

from abhimem.text.fit import fit


def log(**lines):
    """Two hundred routine lines, of which `at_50="…"` replaces the one at 50."""
    return "\n".join(lines.get(f"at_{n}", f"served page {n}") for n in range(200))


def test_what_fits_is_left_as_it_is():
    assert fit("one\n\ntwo \n", 10) == "one\n\ntwo \n"


def test_both_ends_are_kept_and_the_cut_is_marked():
    assert fit(log(), 26) == "served page 0\n[…]\nserved page 199"


def test_an_error_outranks_a_heading_and_a_heading_an_unusual_line():
    text = log(at_50="cache is warm", at_100="# Second run", at_150="fatal: no disk")
    assert fit(text, 16) == "[…]\nfatal: no disk\n[…]"
    roomier = fit(text, 48)
    assert "# Second run" in roomier and "cache is warm" not in roomier


def test_a_match_comes_with_the_lines_around_it():
    kept = fit(log(at_50="cache is warm", at_150="fatal: no disk"), 24, "caches")
    assert kept == "[…]\nserved page 49\ncache is warm\nserved page 51\n[…]"


def test_a_question_about_a_failure_finds_it_by_another_name():
    text = log(at_50="access denied")
    assert "served page 49\naccess denied" in fit(text, 24, "why did it fail")
    assert "served page 49" not in fit(text, 24, "why is it slow")


def test_a_long_line_is_cut_between_sentences():
    text = "All is calm. " * 50 + "The key is in the shed. " + "All is calm. " * 50
    kept = [part.strip() for part in fit(text, 26, "shed").split("[…]")]
    assert kept == ["", "All is calm. The key is in the shed. All is calm.", ""]
