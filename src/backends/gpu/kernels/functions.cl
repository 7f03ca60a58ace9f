// The functions of a float Unary, on four values at once.

float4 logistic(float4 x) { return 1 / (1 + exp(-x)); }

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
    case kGelu: return x * (erfc(x * -M_SQRT1_2_F) / 2);
    case kGeluTanh: return x * logistic(x * (1.59576912f + 0.0713548163f * x * x));
    case kLeakyRelu: return CHOOSE(x < 0, x * function.slope, x);
    default: return x;
  }
}

float4 apply(struct Function function, float4 x) {
  const float4 y = before_limits(function, x);
  return CLAMPED(y, function.limits);
}
