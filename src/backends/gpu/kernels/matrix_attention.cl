// Attention on matrix units, for queries, keys and values of one 16-bit type whose rows are whole
// chunks of 16 bytes. Scores, softmax and sums are float32.
//
// A work-group takes 16 queries that share their keys and values. Its warps take turns at tiles of
// keys, each with an online softmax of its own, and meet only at the end. The host defines:
//
//   DEPTH, WIDTH   the length of a key and of a value, rounded up to a multiple of 16

#define TILE_KEYS 32
#define WARPS (GROUP / 32)
// In vectors. They are odd, so that neighbouring rows are in different banks.
#define KEY_PITCH (DEPTH / 8 + 1)
#define VALUE_PITCH (WIDTH / 8 + 1)
#define WARP_VECTORS (TILE_KEYS * (KEY_PITCH + VALUE_PITCH))
// A warp's results take the place of its keys. Each row of them ends in its Softmax.
#define RESULT_PITCH (WIDTH + 8)

// One warp brings a tile's keys or values, with zeros for those from `end` on.
void load_rows(LOCAL uint4* tile, uint pitch, GLOBAL const uchar* matrix, uint row_stride,
               uint first, uint end, uint columns) {
  const uint chunks = pitch - 1;
  EACH(turn, TILE_KEYS * chunks / 32) {
    const uint row = (32 * turn + LANE) / chunks, chunk = (32 * turn + LANE) % chunks;
    const bool is_real = first + row < end && 8 * chunk < columns;
    const uint at = (first + row) * row_stride + 8 * chunk;
    start_input_copy(tile + row * pitch + chunk, matrix + (size_t)at * 2, is_real);
  }
}

// The four lanes that share a row.
float largest_in_row(float own) {
  own = fmax(own, exchanged(own, 1));
  return fmax(own, exchanged(own, 2));
}

float sum_in_row(float own) {
  own += exchanged(own, 1);
  return own + exchanged(own, 2);
}

// Turns a lane's products in one row into weights, and returns by how much earlier sums shrink.
// `even` and `odd` have one for every eighth key.
float weigh(float even[4], float odd[4], struct Softmax* softmax, const struct Query* query,
            uint first, const struct AttentionTerms* a, const struct Operands* in) {
  EACH(j, 4) even[j] *= a->scale_before, odd[j] *= a->scale_before;
  make_scores(even, 4, query, first + SUM_COLUMN, 8, a, in);
  make_scores(odd, 4, query, first + SUM_COLUMN + 1, 8, a, in);
  float top = softmax->top;
  EACH(j, 4) top = fmax(top, fmax(even[j], odd[j]));
  top = largest_in_row(top);
  const float shrink = weight_of(softmax->top, top);
  softmax->top = top;
  softmax->sum *= shrink;
  EACH(j, 4) {
    even[j] = weight_of(even[j], top), odd[j] = weight_of(odd[j], top);
    softmax->sum += even[j] + odd[j];
  }
  return shrink;
}

// Combines the warps' results for one block of one query.
float4 weighted_block(uint query, uint block, float* sum) {
#define RECORD_OF(warp) \
  ((LOCAL const float*)(LOCAL_POOL + (warp)*WARP_VECTORS) + query * RESULT_PITCH)
  float top = -INFINITY;
  EACH(warp, WARPS) top = fmax(top, RECORD_OF(warp)[WIDTH]);
  float4 weighted = 0;
  EACH(warp, WARPS) {
    const float shrink = weight_of(RECORD_OF(warp)[WIDTH], top);
    *sum += RECORD_OF(warp)[WIDTH + 1] * shrink;
    weighted += ((LOCAL const float4*)RECORD_OF(warp))[block] * shrink;
  }
  return weighted;
}

KERNEL matrix_attention(ATTENTION_PARAMETERS) {
  LOCAL_ARRAY struct Query tile_queries[16];
  LOCAL uint4* key_tile = LOCAL_POOL + WARP * WARP_VECTORS;
  LOCAL uint4* value_tile = key_tile + TILE_KEYS * KEY_PITCH;
  LOCAL uint4* query_tile = LOCAL_POOL + WARPS * WARP_VECTORS;

  const uint down = (a.run + 15u) / 16;
  const uint first_query = GROUP_INDEX / down * a.run + GROUP_INDEX % down * 16;
  const uint real_queries = min(16u, a.run - GROUP_INDEX % down * 16);
  const struct Operands in = OPERANDS_OF(first_query / a.rows);
  const bool reads_indices = HAS_COUNTS(&a) || HAS_POSITIONS(&a);
  if (reads_indices) BEGIN();
  // A query past the end repeats the last.
  if (ITEM < 16) tile_queries[ITEM] = query_at(first_query + min(ITEM, real_queries - 1), &a, &in);
  BARRIER();
  const struct Span span = span_of(tile_queries, 16);
  const struct Query own[2] = {tile_queries[SUM_ROW], tile_queries[SUM_ROW + 8]};
  if (!reads_indices) BEGIN();

  for (uint i = ITEM; i < 16 * DEPTH / 8; i += GROUP) {
    const uint row = i / (DEPTH / 8), chunk = i % (DEPTH / 8);
    const bool is_real = 8 * chunk < a.depth;
    start_input_copy(query_tile + row * KEY_PITCH + chunk,
                     in.queries + (size_t)(tile_queries[row].start + 8 * chunk) * 2, is_real);
  }

  struct Softmax softmax[2] = {{-INFINITY, 0}, {-INFINITY, 0}};  // its sum is of this lane's keys
  float4 sums[WIDTH / 8] = {};
  // Every warp takes the first turn, in which they all wait for the queries.
  for (uint start = span.begin; start == span.begin || start + WARP * TILE_KEYS < span.end;
       start += WARPS * TILE_KEYS) {
    const uint first = start + WARP * TILE_KEYS;
    load_rows(key_tile, KEY_PITCH, in.keys, a.keys.row_stride, first, span.end, a.depth);
    END_BATCH();
    load_rows(value_tile, VALUE_PITCH, in.values, a.values.row_stride, first, span.end, a.width);
    END_BATCH();
    WAIT_FOR_BATCHES(1);
    if (start == span.begin) BARRIER();
    WARP_BARRIER();

    float4 products[4] = {};
    EACH(step, DEPTH / 16) {
      const uint4 query = load_fragment(query_tile + LEFT_ROW * KEY_PITCH + 2 * step + LEFT_CHUNK);
      EACH(j, 2) {
        const uint4 key =
            load_fragment(key_tile + (16 * j + RIGHT_ROW) * KEY_PITCH + 2 * step + RIGHT_CHUNK);
        multiply_fragments(X_TYPE, &products[2 * j], query, key.x, key.y);
        multiply_fragments(X_TYPE, &products[2 * j + 1], query, key.z, key.w);
      }
    }

    float even[2][4], odd[2][4], shrinks[2];
    EACH(j, 4) {
      even[0][j] = products[j].x, odd[0][j] = products[j].y;
      even[1][j] = products[j].z, odd[1][j] = products[j].w;
    }
    EACH(r, 2) shrinks[r] = weigh(even[r], odd[r], &softmax[r], &own[r], first, &a, &in);
    EACH(j, WIDTH / 8) sums[j] *= VECTOR(float4, shrinks[0], shrinks[0], shrinks[1], shrinks[1]);

    WAIT_FOR_BATCHES(0);
    WARP_BARRIER();
    EACH(step, 2) {
#define PAIR(r, j) narrowed_pair(X_TYPE, even[r][2 * step + (j)], odd[r][2 * step + (j)])
      const uint4 weights = VECTOR(uint4, PAIR(0, 0), PAIR(1, 0), PAIR(0, 1), PAIR(1, 1));
      EACH(j, WIDTH / 16) {
        const uint4 value = load_fragment_transposed(
            value_tile + (16 * step + LEFT_ROW) * VALUE_PITCH + 2 * j + LEFT_CHUNK);
        multiply_fragments(X_TYPE, &sums[2 * j], weights, value.x, value.y);
        multiply_fragments(X_TYPE, &sums[2 * j + 1], weights, value.z, value.w);
      }
    }
    WARP_BARRIER();
  }

  EACH(r, 2) {
    LOCAL float* record = (LOCAL float*)key_tile + (SUM_ROW + 8 * r) * RESULT_PITCH;
    EACH(j, WIDTH / 8) {
      store_pair(record + 8 * j + SUM_COLUMN, r ? sums[j].z : sums[j].x, r ? sums[j].w : sums[j].y);
    }
    const float sum = sum_in_row(softmax[r].sum);
    if (SUM_COLUMN == 0) store_pair(record + WIDTH, softmax[r].top, sum);
  }
  BARRIER();
#pragma unroll 1
  for (uint i = ITEM; i < real_queries * (WIDTH / 4); i += GROUP) {
    const uint column = i % (WIDTH / 4) * 4;
    if (column >= a.width) continue;
    const struct Query query = tile_queries[i / (WIDTH / 4)];
    float sum = 0;
    const float4 weighted = weighted_block(i / (WIDTH / 4), column / 4, &sum);
    float4 result = weighted * (1 / sum);
    if (!isfinite(result.x + result.y + result.z + result.w)) {
      result = weighted;
      // Each lane passes through .x in turn, so that there is one copy of the slow path.
      EACH_IN_TURN(lane, 4) {
        result = VECTOR(float4, result.y, result.z, result.w,
                        result_of(result.x, sum, &query, column + lane, &a, &in));
      }
    }
    write_block(result, query.result + column, 4, a.results.is_aligned, RESULT);
  }
}
