// What the server and the browser exchange, and what a view must supply.

/** Identifies a card. The first number is its group: a sentence, or for links a document. */
export type Key = [number, number];

/** The view of one kind of item. The session does everything that is the same for all kinds. */
export interface View<Card> {
  /** The cards of the last batch, in the order in which to show them. */
  readonly cards: Card[];
  /** Takes the cards of `session.batch`. Returns false if some of them must be sent again. */
  takeBatch(): boolean;
  keyOf(card: Card): Key;
  /** Whether one of the entries that the server has yet to count answers this card. */
  isDecided(card: Card, unsent: Entry[]): boolean;
  /** Prepares a card for the screen, filled in with an earlier verdict if there is one. */
  open(card: Card, verdict?: Partial<Side>): OpenCard;
  /** The outbox entry that takes back `entry`. */
  reversalOf(entry: Entry): NewEntry;
  /** What the screen says when no card is left. */
  readonly emptyText: string;

  /** What the screen says when other people hold the cards that are left. */
  readonly heldText?: string;
  /** Whether each filter has an undo history of its own. */
  readonly historyPerFilter?: boolean;
  /** The cards received so far, by revision. The server does not send these again. */
  readonly cache?: Map<string, Card>;
  /** What the server has said about the cards besides their text. */
  readonly evidence?: import("./views/card_evidence.js").CardEvidence;
  /** What the view adds to each request. */
  asks?(): object;
  /** Replaces the count of cards in the status line. */
  progress?(): Child;
  /** Called with every entry that the session adds to the outbox. */
  onEntry?(entry: Entry): void;
}

/** The card on screen, with whatever the reviewer has changed on it. */
export interface OpenCard {
  keys(): Keys;
  draw(container: HTMLElement): void;
  /** What it shows of the server's answers. It is drawn again when that changes. */
  fromServer?(): unknown;
}

/** Actions by the lower-case name of their key. */
export type Keys = Record<string, ((event: KeyboardEvent) => void) | undefined>;
export type Child = Node | string | number | boolean | null | undefined | Child[];
export type SetState = (name: string, value: unknown) => void;

/** What the server sends at every run of the component. */
export interface Answer {
  /** The cards in a batch of triggers or labels. */
  order?: string[];
  view: string;
  mode: string;
  /** Identifies the project and the reviewer. */
  scope: string;
  /** The scopes from before the project was moved or upgraded, or the name was respelled. */
  formerScopes: string[];
  reviewer: string;
  /** The number of the request that this answers. */
  answered: number;
  saved: string[];
  /** The reason for each refused entry, by its uid. */
  refused: Record<string, string>;
  /** Lets the page post verdicts directly. Null under `streamlit run`. */
  ticket: string | null;
  /** Why the database could not be used. */
  trouble?: string;
  /** Whether the request was answered before. Then no receipt and no cards come with this. */
  idle?: boolean;
  /** Whether cards come with this answer. */
  dealt?: boolean;
  /** Changes whenever the reviewer asks for other cards. */
  filter: string | number;
  /** Left out when the page already has this revision. */
  setup?: object;
  setupRevision: string;
  /** Milliseconds that a busy server asks the page to wait before its next request. */
  rest?: number;
  left?: number;
  done?: number;
  purpose?: string;
  round?: number;
  /** The past verdict that is being changed. */
  earlier?: Partial<Side>;
  pace?: Pace;
  /** A queue's `ScanStage`. If "early" or "stopped", its cards come from a part of the corpus. */
  scan?: "none" | "started" | "early" | "stopped" | "whole";
  /** The labels in the cards' text that verdicts have changed or unsettled. A round gets none. */
  judged?: Label[];
  /** What hangs on each label that the request named as `removable`. */
  dependents?: [sentence_id: number, label: Trigger, lines: string[]][];
  /** Accepted triggers that their file's format cannot hold. */
  unfit?: { sentence_id: number; trigger: Trigger; message: string }[] | null;
}

export interface Pace {
  cards: number;
  expected: number | null;
  goal_reached: boolean | null;
  recent_rate: number | null;
  not_yet_learned: number;
  /** Never true where the app retrains by itself. */
  ask_to_retrain: boolean;
  dry_rate: number;
}

/** A verdict, an undo or a reading mark. Later releases must still read these from an outbox. */
export interface NewEntry {
  decision: string;
  sentence_id: number;
  shown?: Trigger;
  accepted?: Trigger | null;
  evidence?: Evidence | null;
  reason?: string;
  comment?: string;
  purpose?: string;
  round_id?: number;
  undoes?: string;
  audit?: number;
  on_link?: { shown: LinkSuggestion; accepted: string | null };
  /** Makes it a verdict on the original label that is `shown`. To accept null removes it. */
  on_label?: { proposed: Trigger | null; evidence: Evidence | null };
  /** The label as it was before a verdict, and as an undo leaves it. The server ignores these. */
  replaces?: Label;
  restores?: Label;
  /** The open question that an undo takes back. */
  takenBack?: NewEntry;
  /** Whether it answers the card itself, and not another word of the card's text. */
  onCard?: boolean;
  key?: Key;
  /** The verdicts or undos of a group, which are saved all or none. */
  lines?: NewEntry[];
}

export interface Entry extends NewEntry {
  uid: string;
  time: number;
  lines?: Entry[];
}

/** Someone's verdict, as the server sends it. Its labels are of its own kind of item. */
export interface Side {
  reviewer: string;
  uid: string;
  decision: string;
  shown: Trigger | Correction | Link;
  accepted?: Trigger | Correction | Link | null;
  reason?: string;
  comment?: string;
}

/** One thing that can be undone: an entry, or else a skip. */
export interface Step<Card> {
  card: Card;
  entry?: Entry;
  /** What a skip passes over, if that is not the card itself. */
  skips?: Key[];
  summary: string;
}

// Triggers

export interface Span {
  start: number;
  end: number;
}

export interface Trigger extends Span {
  type: string;
}

export interface Evidence {
  confidence: number;
  /** Only for a suggested trigger, as is the chance. Null if no samples were taken. */
  votes?: number | null;
  why: string;
  accept_probability?: number | null;
}

export interface Passage {
  sentence_id: number;
  tokens: string[];
  labels: Trigger[];
}

export interface Correction {
  before: Trigger;
  /** Null removes the label. */
  after: Trigger | null;
}

/** A label of the text, as `JudgedLabel` in `review/judged.py` describes it. */
export interface Label {
  sentence_id: number;
  is_original: boolean;
  shown: Trigger;
  trigger: Trigger | null;
  sides: Side[];
}

export interface TriggerCard {
  sentence_id: number;
  split: string;
  document: string;
  position: number;
  passages: Passage[];
  /** The first is the one suggested. A card for reading has none. */
  offers: { trigger: Trigger; evidence: Evidence | null }[];
  token_scores: [token: number, type: string, confidence: number][];
  /** The verdicts that an adjudicator chooses between. */
  sides: Side[];
  /** Only on the card of an original label, which is then the one offer. */
  proposal?: Correction | null;
  key?: Key | null;
}

/** The words before a trigger, its own, and those after it. */
export type Excerpt = [before: string, trigger: string, after: string];

/** A use of a word elsewhere in the corpus. The type is null if it was rejected for all types. */
export interface Use {
  excerpt: Excerpt;
  type: string | null;
  is_added: boolean;
}

/** The uses that are most like a card's word. */
export interface Nearest {
  labelled: Use[];
  rejected: Use[];
}

/** What a file has in a sentence, as `InSource` in `transfer/entities.py` describes it. */
export interface InSource {
  sentence_id: number;
  entities: [text: string, type: string][] | null;
  arguments: [label: Trigger, lines: string[]][];
}

export interface Guide {
  name: string;
  hue: number;
  guideline: string;
  examples: Excerpt[];
}

export interface TriggerSetup {
  guides: Guide[];
  /** The reasons on offer, by the name of their group. */
  reasons: Record<string, string[]>;
  samples: number;
  maxComment: number;
}

export interface TriggerBatch extends Answer {
  setup: TriggerSetup;
  /** The cards' revisions, in the order of the queue. */
  order: string[];
  chances: (number | null)[];
  /** The cards that the page lacked, by revision. */
  cards: Record<string, TriggerCard>;
  /** For the first few cards. A round gets none. */
  nearest?: [Key, Nearest][];
  /** For the sentence that the request named as `source_of`. */
  source?: InSource;
}

export interface ReadingBatch extends Answer {
  setup: TriggerSetup;
  /** A document as one card, or one card for each sentence of an audit. */
  sheets: TriggerCard[];
  audit?: number;
  /** What stands under a document's last sentence. */
  ending?: string;
  read?: number[];
}

// Links

/** Where an event stands in its document. */
export type Place = [sentence: number, token: number];

export interface Link {
  first: Place;
  second: Place;
  relation: string;
}

export interface LinkSuggestion {
  link: Link;
  confidence: number | null;
}

export interface LinkCard {
  key: Key;
  shown: LinkSuggestion;
  /** The links that imply the suggested one. */
  chain: Link[];
  sides: [reviewer: string, relation: string | null][];
}

export interface LinkedDocument {
  id: number;
  document: string;
  split: string;
  first_sentence_id: number;
  sentences: string[][];
  events: [Place, Trigger][];
  links: Link[];
  cards: LinkCard[];
}

/** What each relation means, as pairs of endpoints in order of time. An end is 0 for the start. */
export type Orders = Record<
  string,
  [event: number, end: number, laterEvent: number, laterEnd: number][]
>;

export interface LinkBatch extends Answer {
  setup: { orders: Orders };
  sheets: LinkedDocument[];
}
