#include "export/new_weights.h"
