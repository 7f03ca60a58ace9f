// Pool and Resize. An item, or a team, makes one element. With TEAM 1, the host may define:
//
//   SIDE   that no window is longer than. All its loads then start before the first is needed.

int padded_taps(struct Axis axis, int position) {
  return axis.size - (position + 1 < axis.output ? 0 : axis.overhang);
}

// Quantized, `multipliers` has an entry for each number of taps. The members of a team share out
// the window, and their shares are combined in a fixed order.
KERNEL pool(uint count, INPUT(x), int zero, struct Axis height, struct Axis width, int is_max,
            int counts_padding, INPUT(multipliers), struct Limits limits, RESULT_PARAMETERS) {
  const uint index = min(TEAM_INDEX, count - 1);
  const uint pixel = index / rows.length;
  const uint channel = index % rows.length;
  const uint line = pixel / width.output;
  const int top = first_source(height, line % height.output);
  const int left = first_source(width, pixel % width.output);
  const int first_row = max(top, 0), first_column = max(left, 0);
  const uint down = max(min(top + height.size, height.input) - first_row, 0);
  const uint across = max(min(left + width.size, width.input) - first_column, 0);
  const uint corner =
      (line / height.output * height.input + first_row) * width.input + first_column;

#define TAP(row, column) \
  load_one(X_TYPE, IN(uchar, x), (corner + (row)*width.input + (column)) * rows.length + channel)

  BEGIN();
  Number largest = LOWEST;
  struct Total total = {0, 0};
#ifdef SIDE
  // A tap past the window's end repeats the last, since a load under a condition waits for the one
  // before it.
  Number taps[SIDE * SIDE];
  if (down * across > 0) {
    EACH(i, SIDE * SIDE)
    taps[i] = TAP(min((uint)i / SIDE, down - 1), min((uint)i % SIDE, across - 1));
  }
  EACH(i, SIDE * SIDE) {
    if (i / SIDE >= down || i % SIDE >= across) continue;
    const Number next = NUMBER(taps[i], zero);
#else
  for (uint tap = MEMBER; tap < down * across; tap += TEAM) {
    const Number next = NUMBER(TAP(tap / across, tap % across), zero);
#endif
    largest = LARGER(largest, next);
    add_to(&total, next);
  }
  Number value = is_max ? largest : total.sum;
#if TEAM > 1
  LOCAL_ARRAY Number shares[GROUP];
  shares[ITEM] = value;
  BARRIER();
  for (int member = 1; member < TEAM && MEMBER == 0; ++member) {
    const Number other = shares[TEAMMATE(member)];
    value = is_max ? LARGER(value, other) : value + other;
  }
#endif
  if (MEMBER != 0 || TEAM_INDEX >= count) return;

  const int terms = counts_padding ? padded_taps(height, line % height.output) *
                                         padded_taps(width, pixel % width.output)
                                   : down * across;
#if QUANTIZED
  const float result = (float)value * IN(float, multipliers)[terms];
#else
  float result = is_max ? value : value / terms;
  if (!is_max && !isfinite(result)) {
    struct Total small = {0, 0};
    EACH_IN_TURN(tap, down * across) add_to(&small, TAP(tap / across, tap % across) * SHRINK);
    result = grown_back(small.sum / terms);
  }
#endif
  write_one(encode(result, limits), pixel * rows.pitch + channel, RESULT);
}

// A Resize::Sample.
struct Sample {
  int low;
  int high;
  float weight;
};

float blend(float a, float b, float weight) {
  return isfinite(b - a) ? a + (b - a) * weight : a * (1 - weight) + b * weight;
}

float blend_row(GLOBAL const Element* row, struct Sample columns, int channels, int zero) {
  return blend(NUMBER(row[columns.low * channels], zero),
               NUMBER(row[columns.high * channels], zero), columns.weight);
}

// `samples` has one for each row of the output, and then one for each column.
KERNEL resize(uint count, INPUT(x), int zero, struct Axis height, struct Axis width, INPUT(samples),
              float factor, struct Limits limits, OUTPUT(y), struct Rows rows) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const uint pixel = index / rows.length;
  const uint channel = index % rows.length;
  const uint line = pixel / width.output;
  const struct Sample lines = IN(struct Sample, samples)[line % height.output];
  const struct Sample columns = IN(struct Sample, samples)[height.output + pixel % width.output];

  const uint stride = width.input * rows.length;
  GLOBAL const Element* image =
      IN(Element, x) + line / height.output * height.input * stride + channel;
  const float upper = blend_row(image + lines.low * stride, columns, rows.length, zero);
  const float lower = blend_row(image + lines.high * stride, columns, rows.length, zero);
  const float value = blend(upper, lower, lines.weight);
  OUT(Element, y)[pixel * rows.pitch + channel] = encode(value * factor, limits);
}
