// Attention with an online softmax, so that only one tile of the scores ever exists.
//
// A work-group takes some queries that share their keys and values, which may be of several heads.
// It goes through the keys that they see a tile at a time, and rescales its sums whenever a query
// meets a larger score. All sizes are arguments. The host defines the tiling:
//
//   LINES, COLUMNS   how many items lie along the queries, and along the keys or the output's row
//   QUERIES          how many queries one item takes, each with four keys of a tile
//   BLOCKS           how many blocks of four results one item sums for each of its queries
//
// If there are too few queries to fill the device, their keys are cut into parts. Each part writes
// its sums and its Softmax to scratch, and `join_attention` combines them in order.

#define TILE_QUERIES (LINES * QUERIES)
#define TILE_KEYS (4 * COLUMNS)
#define CHUNK (4 * COLUMNS)  // the elements of a row that local memory holds at once
#define PITCH (COLUMNS + 1)  // odd, so that neighbouring rows are in different banks
#define LOADS (TILE_KEYS * COLUMNS / GROUP)
#define RECORD(a) ((a).width + 2)  // what a part writes for one query

// The keys of one part.
struct Span share_of(struct Span all, uint part, uint parts) {
  const uint share =
      (all.end - all.begin + parts * TILE_KEYS - 1) / (parts * TILE_KEYS) * TILE_KEYS;
  const struct Span span = {min(all.begin + part * share, all.end),
                            min(all.begin + (part + 1) * share, all.end)};
  return span;
}

// Brings a chunk of each of a tile's keys or values, with zeros for those from `end` on.
void load_chunk(LOCAL float4* tile, GLOBAL const uchar* matrix, const struct Matrices* layout,
                uint first, uint end, uint first_column, uint columns) {
  if (layout->is_aligned) {
    float4 quads[LOADS];
    const uint key = ITEM / COLUMNS, column = first_column + 4 * (ITEM % COLUMNS);
    EACH(i, LOADS) {
      quads[i] = quad_at(OTHER_TYPE, matrix, (first + key + i * LINES) * layout->row_stride, column,
                         first + key + i * LINES < end ? columns : 0, layout, true);
    }
    EACH(i, LOADS) tile[(key + i * LINES) * PITCH + ITEM % COLUMNS] = quads[i];
    return;
  }
  // Neighbouring items read along whichever stride is shorter.
  const bool is_transposed = layout->row_stride < layout->column_stride;
#pragma unroll 4
  for (uint i = 0; i < LOADS; ++i) {
    const uint at = ITEM + i * GROUP;
    const uint key = is_transposed ? at % TILE_KEYS : at / COLUMNS;
    const uint quad = is_transposed ? at / TILE_KEYS : at % COLUMNS;
    tile[key * PITCH + quad] =
        quad_at(OTHER_TYPE, matrix, (first + key) * layout->row_stride, first_column + 4 * quad,
                first + key < end ? columns : 0, layout, false);
  }
}

// `q` and `k` point at this item's first query and key.
void add_products(float products[QUERIES][4], LOCAL const float4* q, LOCAL const float4* k,
                  uint quads) {
#pragma unroll 4
  for (uint quad = 0; quad < quads; ++quad) {
    float4 keys[4];
    EACH(j, 4) keys[j] = k[j * COLUMNS * PITCH + quad];
    EACH(i, QUERIES) {
      const float4 query = q[i * LINES * PITCH + quad];
      EACH(j, 4) {
        float sum = MULTIPLY_ADD(query.x, keys[j].x, products[i][j]);
        sum = MULTIPLY_ADD(query.y, keys[j].y, sum);
        sum = MULTIPLY_ADD(query.z, keys[j].z, sum);
        products[i][j] = MULTIPLY_ADD(query.w, keys[j].w, sum);
      }
    }
  }
}

// `w` points at the weights of this item's first query, and `v` at its block of the first value.
// The four weights of a vector are those of one item's keys.
void add_values(float4 sums[QUERIES], LOCAL const float4* w, LOCAL const float4* v, uint keys) {
#pragma unroll 4
  for (uint column = 0; column < min(keys, (uint)COLUMNS); ++column) {
    float4 values[4];
    EACH(j, 4) values[j] = v[(column + j * COLUMNS) * PITCH];
    EACH(i, QUERIES) {
      const float4 weights = w[i * LINES * PITCH + column];
      sums[i] = MULTIPLY_ADD(SPLAT(float4, weights.x), values[0], sums[i]);
      sums[i] = MULTIPLY_ADD(SPLAT(float4, weights.y), values[1], sums[i]);
      sums[i] = MULTIPLY_ADD(SPLAT(float4, weights.z), values[2], sums[i]);
      sums[i] = MULTIPLY_ADD(SPLAT(float4, weights.w), values[3], sums[i]);
    }
  }
}

// Heads come in runs that share their keys and values, and `a.run` is the number of queries in one.
// `partial` is absent unless there are several parts.
KERNEL attention(uint parts, OUTPUT(partial), ATTENTION_PARAMETERS) {
  BEGIN();
  LOCAL_ARRAY struct Query tile_queries[TILE_QUERIES];
  LOCAL_ARRAY float4 query_tile[TILE_QUERIES * PITCH];
  LOCAL_ARRAY float4 key_tile[TILE_KEYS * PITCH];  // the keys, and then the values
  LOCAL_ARRAY float4 weight_tile[TILE_QUERIES * PITCH];
  LOCAL_ARRAY float shares[TILE_QUERIES * COLUMNS];

  const uint across = (a.width + (BLOCKS * CHUNK - 1u)) / (BLOCKS * CHUNK);
  const uint down = (a.run + (TILE_QUERIES - 1u)) / TILE_QUERIES;
  const uint first_column = GROUP_INDEX % across * BLOCKS * CHUNK;
  const uint part = GROUP_INDEX / across % parts;
  const uint tile = GROUP_INDEX / across / parts;
  const uint first_query = tile / down * a.run + tile % down * TILE_QUERIES;
  const uint real_queries = min((uint)TILE_QUERIES, a.run - tile % down * TILE_QUERIES);
  const uint column = ITEM % COLUMNS, line = ITEM / COLUMNS;
  const struct Operands in = OPERANDS_OF(first_query / a.rows);

  // A query past the end repeats the last.
  for (uint i = ITEM; i < TILE_QUERIES; i += GROUP) {
    tile_queries[i] = query_at(first_query + min(i, real_queries - 1), &a, &in);
  }
  BARRIER();
  const struct Span span = share_of(span_of(tile_queries, TILE_QUERIES), part, parts);

  struct Softmax softmax[QUERIES];  // its sum is of this item's keys alone
  float4 sums[BLOCKS][QUERIES];
  EACH(i, QUERIES) {
    softmax[i].top = -INFINITY;
    softmax[i].sum = 0;
    EACH(b, BLOCKS) sums[b][i] = SPLAT(float4, 0);
  }

  for (uint first = span.begin; first < span.end; first += TILE_KEYS) {
    float scores[QUERIES][4];
    EACH(i, QUERIES) EACH(j, 4) scores[i][j] = 0;
    for (uint done = 0; done < a.depth; done += CHUNK) {
      if (first == span.begin || a.depth > CHUNK) {
        float4 quads[QUERIES];
        LOAD_QUADS(quads, QUERIES, X_TYPE, in.queries, tile_queries[line + i * LINES].start,
                   done + 4 * column, a.depth, &a.queries)
        EACH(i, QUERIES)
        query_tile[(line + i * LINES) * PITCH + column] = quads[i] * a.scale_before;
      }
      load_chunk(key_tile, in.keys, &a.keys, first, span.end, done, a.depth);
      BARRIER();
      add_products(scores, query_tile + line * PITCH, key_tile + column * PITCH,
                   min((uint)COLUMNS, (a.depth - done + 3) / 4));
      BARRIER();
    }

    EACH(i, QUERIES) {
      const struct Query query = tile_queries[line + i * LINES];
      make_scores(scores[i], 4, &query, first + column, COLUMNS, &a, &in);
      shares[(line + i * LINES) * COLUMNS + column] =
          fmax(fmax(scores[i][0], scores[i][1]), fmax(scores[i][2], scores[i][3]));
    }
    BARRIER();

    EACH(i, QUERIES) {
      float top = softmax[i].top;
      EACH(other, COLUMNS) top = fmax(top, shares[(line + i * LINES) * COLUMNS + other]);
      const float shrink = weight_of(softmax[i].top, top);
      const float4 w = VECTOR(float4, weight_of(scores[i][0], top), weight_of(scores[i][1], top),
                              weight_of(scores[i][2], top), weight_of(scores[i][3], top));
      weight_tile[(line + i * LINES) * PITCH + column] = w;
      softmax[i].top = top;
      softmax[i].sum = softmax[i].sum * shrink + (w.x + w.y + w.z + w.w);
      EACH(b, BLOCKS) sums[b][i] *= shrink;
    }
    EACH(b, BLOCKS) {
      load_chunk(key_tile, in.values, &a.values, first, span.end, first_column + b * CHUNK,
                 a.width);
      BARRIER();
      add_values(sums[b], weight_tile + line * PITCH, key_tile + column, span.end - first);
      BARRIER();
    }
  }

  // The sums go through local memory, so that one copy of what follows serves them all.
  EACH(i, QUERIES) {
    shares[(line + i * LINES) * COLUMNS + column] = softmax[i].sum;
    if (column == 0) query_tile[line + i * LINES].x = softmax[i].top;
    EACH(b, BLOCKS) key_tile[((line + i * LINES) * BLOCKS + b) * COLUMNS + column] = sums[b][i];
  }
  BARRIER();
  for (uint i = line; i < real_queries; i += LINES) {
    const struct Query query = tile_queries[i];
    LOCAL const float* weighted = (LOCAL const float*)(key_tile + i * BLOCKS * COLUMNS);
    float sum = 0;
    EACH(other, COLUMNS) sum += shares[i * COLUMNS + other];
    GLOBAL float* record = OUT(float, partial) + ((first_query + i) * parts + part) * RECORD(a);
    for (uint j = column; j < BLOCKS * CHUNK && first_column + j < a.width; j += COLUMNS) {
      if (parts > 1) {
        record[first_column + j] = weighted[j];
      } else {
        write_one(result_of(weighted[j], sum, &query, first_column + j, &a, &in),
                  query.result + (first_column + j) * a.results.column_stride, RESULT);
      }
    }
    if (parts > 1 && first_column + column == 0) {
      record[a.width] = query_tile[i].x;
      record[a.width + 1] = sum;
    }
  }
}

// So many items share out the parts of one element.
#define JOINERS (GROUP < 16 ? GROUP : 16)

KERNEL join_attention(uint count, uint parts, INPUT(partial), ATTENTION_PARAMETERS) {
  LOCAL_ARRAY float tops[GROUP], sums[GROUP], weighted_sums[GROUP];
  const uint element = min(GLOBAL_INDEX / JOINERS, count - 1);
  const uint index = element / a.width, column = element % a.width;
  const struct Operands in = OPERANDS_OF(index / a.rows);
  BEGIN();
  const struct Query query = query_at(index, &a, &in);
  GLOBAL const float* records = IN(float, partial) + index * parts * RECORD(a);
  float top = -INFINITY, sum = 0, weighted = 0;
#pragma unroll 4
  for (uint part = ITEM % JOINERS; part < parts; part += JOINERS) {
    GLOBAL const float* record = records + part * RECORD(a);
    const float higher = fmax(top, record[a.width]);
    const float shrink = weight_of(top, higher), weight = weight_of(record[a.width], higher);
    sum = sum * shrink + record[a.width + 1] * weight;
    weighted = weighted * shrink + record[column] * weight;
    top = higher;
  }
  tops[ITEM] = top, sums[ITEM] = sum, weighted_sums[ITEM] = weighted;
  BARRIER();
  if (ITEM % JOINERS != 0 || GLOBAL_INDEX / JOINERS >= count) return;
  EACH(i, JOINERS) top = fmax(top, tops[ITEM + i]);
  sum = weighted = 0;
  EACH(i, JOINERS) {
    const float weight = weight_of(tops[ITEM + i], top);
    sum += sums[ITEM + i] * weight;
    weighted += weighted_sums[ITEM + i] * weight;
  }
  write_one(result_of(weighted, sum, &query, column, &a, &in),
            query.result + column * a.results.column_stride, RESULT);
}
