"""The default of every setting, for the functions and for the command line. It imports nothing."""

REPLICATES = 8
SEED = 0
EXPOSURE = 0.0
CHECKPOINT_SECONDS = 60.0
DEVICE = "cpu"

STUDY_SAMPLERS = ("independent", "stratified", "poisson", "sobol")
STUDY_COUNTS = (4, 16, 64)
PRECISION_SECONDS = 300
METRIC, BLUR = "variance", 2.0
BASELINE = "independent"
SHEET_ROWS = ("image", "crop", "variance", "gain", "spectrum")

EXPLAINED_SAMPLERS = ("stratified", "sobol")
EXPLAINED_COUNT = 16
PAGE_COUNTS = (4, 16, 64)

POINT_COUNT = 256
PROJECTIONS = ((0, 1),)

INTEGRANDS = ("disk", "step", "gaussian", "product")
INTEGRAL_COUNTS = (16, 64, 256, 1024, 4096)
INTEGRAL_DIMENSIONS = 4
INTEGRAL_TRIALS = 256

CHECK_COUNTS = (1, 7, 64)
