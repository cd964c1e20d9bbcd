#!/usr/bin/env bash
# Adds the runs of the given histories to the one on the `benchmarks` branch.
#
# Several runs of the workflow may do so at once. One whose push is refused starts again from what
# the other pushed.
set -euo pipefail

git worktree add --quiet --orphan -b extended site
for attempt in 1 2 3 4 5 6; do
    if git ls-remote --exit-code origin refs/heads/benchmarks >/dev/null; then
        git fetch --quiet origin +benchmarks:refs/remotes/origin/benchmarks
        git -C site reset --quiet --hard origin/benchmarks
    fi
    cargo xtask bench --page-only --history site/history.json --merge "$@"
    git -C site add history.json
    if git -C site diff --cached --quiet; then
        echo "These runs are in the history already."
    else
        git -C site -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --quiet --message "Add the benchmarks of $GITHUB_SHA"
    fi
    git push origin extended:refs/heads/benchmarks && exit
    sleep $((attempt + RANDOM % 10))
done
exit 1
