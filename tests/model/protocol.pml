// The protocol of docs/store-format.md, as store/protocol/ and store/upkeep/ carry it out.
// tests/e2e/test_protocol_model.py verifies it whole, and then without each of its steps.
//
// What keeps it small:
// - Packs do not affect each other, so it follows one. A root either uses that pack or some other.
// - It has no clock: a collector may take anyone for dead at any moment, as with a grace of zero.
// - A crash is a process that is never scheduled again, which every prefix of a run already covers.
// - A swap whose reply was lost is read back, so its sender learns the outcome or gives up.
// - A writer's second round is another writer.

// -DDROPPED=STEP leaves one out.
mtype:step = {
  // A writer
  announce_root,
  read_lists,
  stat_pack,
  read_lists_before_stat,
  commit_conditionally,
  // A sweep
  propose_list,
  survey_roots,
  respect_pending_roots,
  finalise_conditionally,
  delete_pack_before_list,
  // Tidying up after others
  retire_conditionally,
  empty_conditionally,
  finish_only_final_lists,
  keep_root_tombstones,
  keep_list_tombstones,
  // A rewrite
  announce_move,
  check_move,
  move_conditionally,
  // A reader
  reload_root,
  // A create whose reply was lost
  give_up_pack_name,
  give_up_root_name,
  give_up_list_name
};
#ifndef DROPPED
#define DROPPED 0
#endif
#define KEPT(step) (DROPPED != step)

// -DSWAPS_REMOVED_KEYS=1 is a store on which a swap of an absent key succeeds.
#ifndef SWAPS_REMOVED_KEYS
#define SWAPS_REMOVED_KEYS 0
#endif

// Root 0 is an earlier version; 1 and 2 are the writers'.
#define ROOTS 3
#define COLLECTORS 2

mtype = { absent, pending, committed, aborted, proposed, final, abandoned };

typedef Root {
  mtype state = absent;
  bool names_pack;  // which protects it
  bool uses_pack;   // for its files
  byte revision
};

// The store.
bool pack_exists = true;
Root roots[ROOTS];
mtype lists[COLLECTORS] = absent;  // a proposed or final one names the pack

// Not in the store: the version was acknowledged, and retention has not chosen it.
bool promised[ROOTS];

#define IS_WHOLE(r) (roots[r].state != committed || !roots[r].uses_pack || pack_exists)
#define IS_KEPT(r) (!promised[r] || roots[r].state == committed)
#define NOTHING_IS_LOST \
  (IS_WHOLE(0) && IS_WHOLE(1) && IS_WHOLE(2) && IS_KEPT(0) && IS_KEPT(1) && IS_KEPT(2))

// Each d_step below is one request. Variables are cleared once dead, so that equal states merge.

inline store_root(r, new_state, names, uses, new_revision) {
  roots[r].state = new_state;
  roots[r].names_pack = names;
  roots[r].uses_pack = uses;
  roots[r].revision = new_revision;
  assert(NOTHING_IS_LOST)
}

inline remove_root(r) {
  d_step { store_root(r, absent, false, false, 0) }
}

#define ROOT_MATCHES(r) (roots[r].state == absent -> SWAPS_REMOVED_KEYS : roots[r].revision == revision)

// Expects `revision`, and sets `ok`.
inline swap_root(r, new_state, names, uses, is_conditional) {
  ok = ROOT_MATCHES(r) || !is_conditional;
  if
  :: ok -> revision++; store_root(r, new_state, names, uses, revision)
  :: else
  fi
}

// Sets `ok`.
inline swap_proposed_list(c, new_state, is_conditional) {
  ok = lists[c] == proposed || (lists[c] == absent && SWAPS_REMOVED_KEYS) || !is_conditional;
  lists[c] = (ok -> new_state : lists[c])
}

#define CONDEMNS(c) (KEPT(read_lists) && (lists[c] == proposed || lists[c] == final))
#define IS_FOUND (pack_exists || !KEPT(stat_pack))

// Sets `ok`. The lists are read one at a time.
inline check_pack() {
  ok = KEPT(read_lists_before_stat) || IS_FOUND;
  ok = ok && !CONDEMNS(0);
  ok = ok && !CONDEMNS(1);
  ok = ok && (!KEPT(read_lists_before_stat) || IS_FOUND)
}

inline delete_pack() {
  d_step { pack_exists = false; assert(NOTHING_IS_LOST) }
}

inline carry_out(c) {
  if
  :: KEPT(delete_pack_before_list) -> delete_pack(); lists[c] = absent
  :: else -> lists[c] = absent; delete_pack()
  fi
}

// It makes no difference whether the writer uploaded the pack or found it.
proctype writer(byte mine) {
  bool ok;
  byte revision;
  if
  :: KEPT(announce_root) -> d_step { store_root(mine, pending, true, true, 0) }
  :: else
  fi;
  check_pack();
  if
  :: ok ->
    d_step {
      swap_root(mine, committed, true, true, (KEPT(commit_conditionally) && KEPT(announce_root)));
      promised[mine] = ok;
      ok = false;
      revision = 0
    }
  :: else -> remove_root(mine)
  fi
}

inline settle_list(c) {
  if
  :: lists[c] == final || (lists[c] == proposed && !KEPT(finish_only_final_lists)) -> carry_out(c)
  :: lists[c] == proposed ->
    d_step { swap_proposed_list(c, abandoned, KEPT(empty_conditionally)) };
    if
    :: ok && !(SWAPS_REMOVED_KEYS && KEPT(keep_list_tombstones)) -> d_step { lists[c] = absent; ok = false }
    :: else -> ok = false
    fi
  :: true
  fi
}

inline read_any_root() {
  if
  :: target = 0
  :: target = 1
  :: target = 2
  fi;
  seen = roots[target].state;
  revision = roots[target].revision;
  used = roots[target].uses_pack
}

inline forget_root() {
  d_step { target = 0; seen = 0; revision = 0; used = false; ok = false }
}

// Aborts a pending root, or expires or forgets a committed one.
inline retire() {
  d_step {
    promised[target] = promised[target] && !(seen == committed && ROOT_MATCHES(target));
    swap_root(target, aborted, false, false, KEPT(retire_conditionally))
  };
  if
  :: ok && !(SWAPS_REMOVED_KEYS && KEPT(keep_root_tombstones)) -> remove_root(target)
  :: else
  fi
}

inline cancel_move() {
  d_step { swap_root(target, committed, false, false, true) }
}

// Moves a root that uses the pack off it, and any other root onto it.
inline repoint() {
  d_step { swap_root(target, committed, (used || KEPT(announce_move)), used, true) };
  if
  :: ok && used -> d_step { swap_root(target, committed, false, false, KEPT(move_conditionally)) }
  :: ok && !used ->
    if
    :: KEPT(check_move) -> check_pack()
    :: else
    fi;
    d_step { used = ok; swap_root(target, committed, used, used, KEPT(move_conditionally)) }
  :: else
  fi
}

inline change_a_root() {
  atomic { read_any_root() };
  if
  :: seen == pending || seen == committed -> retire()
  :: seen == committed && !used && roots[target].names_pack -> cancel_move()
  :: seen == committed -> repoint()
  :: true
  fi;
  forget_root()
}

#define PROTECTS(r) \
  (KEPT(survey_roots) && roots[r].names_pack && (roots[r].state == committed || KEPT(respect_pending_roots)))

inline sweep(c) {
  lists[c] = (KEPT(propose_list) -> proposed : absent);
  used = PROTECTS(0);
  used = used || PROTECTS(1);
  used = used || PROTECTS(2);
  // A final list without the pack is as good as none.
  d_step {
    swap_proposed_list(c, (used -> absent : final), (KEPT(finalise_conditionally) && KEPT(propose_list)));
    ok = ok && !used;
    used = false
  };
  if
  :: ok -> ok = false; carry_out(c)
  :: else
  fi
}

proctype collector(byte mine) {
  bool ok, used;
  byte target, revision;
  mtype seen;
  settle_list(1 - mine);
  change_a_root();
  sweep(mine)
}

// Pulls the earlier version. It may find that version removed, but never damaged.
proctype reader() {
  do
  :: roots[0].state == committed && roots[0].uses_pack ->
    if
    :: pack_exists -> break
    :: else -> assert(roots[0].state != committed || (KEPT(reload_root) && !roots[0].uses_pack))
    fi
  :: else -> break
  od
}

// The first attempt of a create arrives late, under a name that its sender went on using.
proctype late_request() {
  if
  :: !KEPT(give_up_pack_name) -> pack_exists = true
  :: d_step { !KEPT(give_up_root_name) && roots[1].state == absent -> store_root(1, pending, true, true, 0) }
  :: d_step { !KEPT(give_up_list_name) && lists[0] == absent -> lists[0] = proposed }
  fi
}

init {
  atomic {
    if
    :: store_root(0, committed, true, true, 0)
    :: store_root(0, committed, false, false, 0)
    fi;
    promised[0] = true;
    run late_request();
    run reader();
    run writer(1);
    run writer(2);
    run collector(0);
    run collector(1)
  }
}
