// The functions of a float Unary, on four values at once.

float4 logistic(float4 x) { return 1 / (1 + exp(-x)); }

float4 gelu(float4 x) {
#ifdef HAS_WARPS
  // Formula 7.1.26 of Abramowitz and Stegun. Its error of 1e-7 is lost in rounding to 16 bits.
  if (IS_NARROW(Y_TYPE)) {
    const float4 t = native_recip(fma(fabs(x), 0.2316419f, 1));
    float4 series = fma(fma(t, 0.5307027f, -0.726576f), t, 0.7107069f);
    series = fma(fma(series, t, -0.1422484f), t, 0.1274148f);
    const float4 tail = series * t * native_exp(x * x * -0.5f);
    return x * CHOOSE(x < 0, tail, 1 - tail);
  }
#endif
  return x * (erfc(x * -M_SQRT1_2_F) / 2);
}

float4 before_limits(struct Function function, float4 x) {
  switch (function.code) {
    case kAbs: return fabs(x);
    case kNegate: return -x;
    case kSquare: return x * x;
    case kSqrt: return sqrt(x);
    case kRsqrt: return rsqrt(x);
    case kExp: return exp(x);
    case kLog: return log(x);
    case kSin: return sin(x);
    case kCos: return cos(x);
    case kErf: return erf(x);
    case kLogistic: return logistic(x);
    case kTanh: return tanh(x);
    case kHardSwish: return x * (clamp(x + 3, 0.0f, 6.0f) / 6);
    case kSwish: return x / (1 + exp(-x));
    case kElu: return CHOOSE(x < 0, expm1(x), x);
    case kGelu: return gelu(x);
    case kGeluTanh: return x * logistic(x * (1.59576912f + 0.0713548163f * x * x));
    case kLeakyRelu: return CHOOSE(x < 0, x * function.slope, x);
    default: return x;
  }
}

float4 apply(struct Function function, float4 x) {
  const float4 y = before_limits(function, x);
  return CLAMPED(y, function.limits);
}
