# Describes the first trace that came by $protocol, has every kind of child
# span, and whose view is smaller than its history. Its saving must be net of
# all its rounds. Prints nothing if there is none.
def tags: .tags | from_entries;
def spans($prefix): [.spans[] | select(.operationName | startswith($prefix))];

first(
  .data[]?
  | select(any(.processes[]; tags["sent.by"] == $protocol))
  | select(all(spans("plan", "chat", "execute_tool _recall", "store"); length > 0))
  | (spans("chat") | map(tags["winnow.tokens.sent"])) as $rounds
  | (spans("winnow")[] | tags) as {"winnow.tokens.in": $history, "winnow.tokens.sent": $view, "winnow.tokens.saved": $saved}
  | select($view < $history and $saved == $history - ($rounds | add))
  | "\($protocol): trace \(.traceID): \($history) tokens in, rounds of \($rounds), \($saved) saved\n  "
    + (.spans | sort_by(.startTime) | map(.operationName) | join(", "))
)
