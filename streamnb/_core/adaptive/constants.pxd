# The tuned constants of AdaptiveNB. Each expert's first weights are beside it in catalog.pyx.

cdef enum:
    MAX_BINS = 24        # of a histogram
    RANGE_ROWS = 256     # the latest values of a number, from which its range is measured
    MAX_LEVELS = 128     # exact values, or levels in the fading memories
    PROTOTYPES = 256
    NEAREST = 24         # prototypes that vote; a multiple of 4
    MAX_AXES = 1024      # features that take part in distances and crosses
    MAX_CROSSES = 32
    MAX_ARITY = 5        # features in a cross
    CROSS_CELLS = 1024   # combinations of levels that a cross keeps
    CROSS_WINDOW = 1024  # latest rows, whose errors are searched and which a new cross starts from
    SEARCH_ROWS = 512    # of those, the most that a search looks at
    CANDIDATES = 192     # crosses that it tries
    RESERVOIR_ROWS = 4096
    LATEST_ROWS = 384    # of those, by which drift is judged
    FEWEST_KEPT = 64     # rows in the reservoir, however large they are

cdef extern from *:
    # Memories
    const double RECENT_HALF_LIFE "350.0"  # rows
    const double FAST_HALF_LIFE "16.0"  # rows
    const double LONGEST_DELAY "2048.0"  # rows; by then the fading memories have turned over

    # Terms
    const double DILUTION "0.4"  # each of a row's n features counts n ** -DILUTION
    const double CLIP "8.0"  # no term may put a class further than this below its best
    const double CELL_PRIOR "3.0"  # imaginary rows in a bin or level, split as all rows are
    const double CLASS_PRIOR "0.5"  # imaginary rows of each class
    const double VARIANCE_PRIOR "4.0"  # imaginary rows that pull a class's variance to all's
    const double MEAN_PRIOR "0.4"  # and its mean
    const double WIDEST_SLOPE "4.0"  # standard deviations
    const double TRIAL_ROWS "512.0"  # in which a number's values must repeat,
    const double FEWEST_REPEATS "0.05"  # in this share at least,
    const double REST_ROWS "8192.0"  # or else they are not counted for this long
    const double MULTINOMIAL_ALPHA "0.1"  # smoothing of a token's count in a class
    const double COMPLEMENT_ALPHA "0.5"  # and in the other classes
    const double COMPLEMENT_GAIN "2.0"  # complement scores differ less from class to class
    const double FAMILIAR_PIECES "0.2"  # the known share of a text's pieces that counts fully

    # Vectors
    const double TEMPER "2.0"  # a tempered density is the density to the power T / (T + √length)
    const double MOST_LEVERAGE "0.9"  # of a row on the covariance, when it is left out

    # Weights, by AdaGrad
    const double FAMILY_RATE "0.03"  # of the part that all features of a kind share
    const double OWN_RATE "0.06"  # of a feature's own part
    const double CLASS_RATE "0.04"  # of its correction per class
    const double SQUARES_KEPT "0.9999"  # per step, so that learning never stops
    const double SQUARES_FLOOR "0.1"  # damps the first steps
    const double NEGLIGIBLE "1e-3"  # an error too small to be worth a class's correction
    const double LARGE_ERROR "0.1"  # one that always trains; half of it does half the time
    const double HEAVIEST_STEP "100.0"  # a heavier row trains as if it weighed this

    # Prototypes
    const double FARTHEST "9.0"  # the most that one number adds to a squared distance
    const double OTHER_LEVEL "2.0"  # what another level adds: as much as a random number does
    const double WIDE_SHARPNESS "2.5"  # over the mean distance; the narrow kernel has 4 times it
    const double FREE_VOTE "0.02"  # what every class gets for nothing
    const double FOLLOW "0.25"  # the least share of the way that a prototype moves toward a row
    const double RELEVANCE_RATE "0.3"  # of the log of a feature's relevance to distance
    const double RELEVANCE_LIMIT "5.0"  # of that log

    # Crosses
    const double NOTABLE_ERROR "0.01"  # a search leaves out rows predicted better than this
    const double SEARCH_GROWTH "0.1"  # by this share the gap between searches grows
    const double LONGEST_SEARCH_GAP "2048.0"  # rows
    const double REHEARSED_SEARCH_GAP "256.0"  # likewise, since a sorted file's classes come late
    const double SIGNIFICANCE "1.9"  # standard deviations by which a cross must explain errors
    const double RESIDUAL_PRIOR "0.3"  # squared error imagined in each cell of a candidate
    const double CROSS_WEIGHT "0.15"  # that a new cross starts with
    const double LEAST_CROSS_WEIGHT "0.08"  # with less, it loses its place
    const double CROSSES_PER_SEARCH "3.0"  # at most
    const double CROSS_PRIOR "0.06"  # imaginary rows in a cell of a cross

    # The order of the labels
    const double SHARE_HALF_LIFE "50.0"  # rows, of the shares that predict an ordered stream
    const double RUN_EVIDENCE "4.0"  # the most that one run of a label says for order, in nats
    const double TURNS "3.0"  # runs that each class can have in sorted files
    const double EVIDENCE_KEPT "1000.0"  # spare nats, which carry trust over a quiet spell
    const double BURST_SURPRISE "18.0"  # nats; a run this unlikely when shuffled is a burst
    const double PRECEDENT "3.0"  # in an ordered one, plus this many times the record
    const double HABIT "8.0"  # such runs, after which an ordered stream has no bursts
    const double STRAYS "0.15"  # the share of a burst's rows that are taken to be of any class
    const double PATIENCE_EARNED "0.25"  # strays that a run survives, for each row of its class
    const double MOST_PATIENCE "4.0"  # strays in a row
    const double AMPLE_EVIDENCE "750.0"  # nats, with which a run allows no strays
    const double RECOVERY "2.0"  # rows of doubt for each row of a burst
    const double LONGEST_RECOVERY "1500.0"  # rows

    # Drift
    const double HORIZON "512.0"  # rows, after which the stale copy is renewed
    const double USES_PER_COPY "128.0"  # of the average feature, which must pass too
    const double PROBE_GAP "8.0"  # rows, on average, until PROBES_KEPT probes have been made
    const double LONGEST_PROBE_GAP "32.0"  # to which it then grows
    const double PROBES_KEPT "500.0"  # over which their losses are averaged
    const double FEWEST_PROBES "100.0"  # that can show drift
    const double FLOOD_SURPRISE "200.0"  # nats; a run this unlikely interrupts the probes
    const double DRIFT_RATIO "1.2"  # of an older model's log loss to a newer one's,
    const double DRIFT_MARGIN "0.04"  # and what it must be higher by besides

    # Rehearsal
    const double RESERVOIR_BYTES "8e6"  # roughly, at most
    const double REHEARSALS "3.0"  # owed for each row that enters the reservoir
    const double MOST_OWED "3.0"  # rehearsals for each row in it
    const double REHEARSALS_PER_ROW "128.0"  # the most that learning one row waits for
    const double FIRST_REHEARSALS "2048.0"  # until which the live ensemble answers in a burst
    const double FEW_ROWS "200.0"  # in the reservoir, at which a rehearsal counts half
    const double TURNOVER "0.25"  # of the reservoir, after which its bins are laid out anew
