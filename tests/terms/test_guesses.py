from oddsmith.notes import Note
from oddsmith.terms.guesses import average_effect, merged


def test_counts_add_up_by_subject():
    notes = [average_effect("a", {"new": 2}), Note("other")]
    later = [average_effect("a", {None: 1, "new": 3}), average_effect("b", {None: 4})]
    texts = [note.text for note in merged([*notes, *later, *notes[1:]])]
    assert [text.partition(", which")[0] for text in texts] == [
        "Column 'a' has 'new' in 5 rows, 1 missing cell",
        "other",
        "Column 'b' has 4 missing cells",
    ]


def test_a_column_of_new_ids_keeps_its_count_in_bounded_memory():
    chunks = (dict.fromkeys(map(str, range(start, start + 6000)), 1) for start in range(0, 60_000, 6000))
    (note,) = merged(average_effect("id", counts) for counts in chunks)
    assert "'7' in 1 row and other levels in 59,992 rows" in note.text
    assert len(note.counts) <= 10_000
