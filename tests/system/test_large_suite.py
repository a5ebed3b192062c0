"""The Action on a suite that is far too large for a comment."""

from support import Rendered, chat, run_action, save_suite


def test_5000_cases_fit_with_the_verdict_kept_and_the_cut_declared(github):
    save_suite({f"{'名' * 60}{n}": (chat(), chat("検索", tokens=200 + n)) for n in range(4999)})
    run = run_action(github, as_process=True)
    [comment] = github.comments
    for text, limit in ((comment["body"], 60_000), (run.summary, 2**20)):
        page = Rendered(text)
        assert limit / 2 < len(text.encode()) <= limit
        assert "more tokens, and takes 200% more steps" in page.prose
        assert "Left out for size" in page.prose
        assert not page.open
    assert "The rest is in the job summary" in comment["body"]
