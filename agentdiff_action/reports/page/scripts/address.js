// All that the reader has chosen is in the address, as in #case-refund?sort=cost&run=b2.
// It is all after the #, since the query of a link to an artifact is signed.

function parseAddress(hash) {
  const [anchor, ...query] = hash.slice(1).split("?");
  return {
    // Chat and mail programs may percent-encode an anchor's punctuation.
    anchor: anchor.replace(/%[2-7][0-9a-f]/gi, decodeURIComponent),
    options: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

function hashOf({ anchor, options }) {
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value));
  return query.toString() ? `#${anchor}?${query}` : `#${anchor}`;
}

/** A run's name in an address: "b2" is B's second. */
function runKey(side, place) {
  return `${side}${place + 1}`;
}
