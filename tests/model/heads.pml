// How a name's head is kept true, as store/protocol/heads.cpp does it. tests/e2e/test_protocol_model.py verifies
// it whole, and then without each of its steps.
//
// A set of roots is a byte with a bit for each. A head's contents are its ETag too, so an ETag can recur.

// -DDROPPED=STEP leaves one out.
mtype:step = {
  // A writer
  create_root_before_head,
  update_head_before_commit,
  start_head_from_listing,
  update_head_conditionally,
  // A collector
  read_head_before_listing,
  refresh_head_conditionally,
  list_again_after_removal
};
#ifndef DROPPED
#define DROPPED 0
#endif
#define KEPT(step) (DROPPED != step)

// -DSWAPS_REMOVED_KEYS=1 is a store on which a swap of an absent key succeeds.
#ifndef SWAPS_REMOVED_KEYS
#define SWAPS_REMOVED_KEYS 0
#endif

#define ABSENT 255

byte roots;      // that exist
byte committed;  // those of them that are versions
byte head;
byte removers;

// A reader that finds no head lists the roots.
#define HEAD_IS_TRUE (head == ABSENT || (committed & ~head) == 0)

// No store can remove a key conditionally. So a head may be stale from its removal until the collector
// that removed it has looked again.
#define CHECK assert(HEAD_IS_TRUE || removers > 0)

// Expects `seen`, and sets `ok`.
inline swap_head(contents, is_conditional) {
  d_step {
    ok = head == seen || (head == ABSENT && SWAPS_REMOVED_KEYS) || !is_conditional;
    head = (ok -> contents : head);
    CHECK
  }
}

inline add_to_head() {
  do
  :: ok -> break
  :: else ->
    seen = head;
    listed = (seen != ABSENT -> seen : (KEPT(start_head_from_listing) -> roots : 0));
    swap_head(listed | mine, KEPT(update_head_conditionally))
  od
}

proctype writer(byte mine) {
  bool ok;
  byte seen, listed;
  if
  :: !KEPT(create_root_before_head) -> add_to_head()
  :: else
  fi;
  roots = roots | mine;
  if
  :: KEPT(update_head_before_commit) -> add_to_head()
  :: else
  fi;
  atomic { committed = committed | (roots & mine); CHECK };
  add_to_head()
}

proctype collector() {
  bool ok, has_removed;
  byte seen, listed;
  // It may have removed any one root, pending or committed.
  if
  :: d_step { roots = roots & ~1; committed = committed & ~1 }
  :: d_step { roots = roots & ~2; committed = committed & ~2 }
  :: true
  fi;
  if
  :: roots == 0 -> d_step { head = ABSENT; has_removed = true; removers++ }; ok = roots == 0 || !KEPT(list_again_after_removal)
  :: else
  fi;
  do
  :: ok -> break
  :: else ->
    if
    :: KEPT(read_head_before_listing) -> seen = head; listed = roots
    :: else -> listed = roots; seen = head
    fi;
    swap_head(listed, KEPT(refresh_head_conditionally))
  od;
  atomic { removers = removers - has_removed; CHECK }
}

// The name starts with one version, whose head a store of format 1 lacks.
init {
  atomic {
    roots = 1;
    committed = 1;
    if
    :: head = 1
    :: head = ABSENT
    fi;
    run writer(2);
    run writer(4);
    run collector();
    run collector()
  }
}
