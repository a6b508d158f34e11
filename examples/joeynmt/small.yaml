# A Transformer that is cut down to train in minutes on one core, for 50,000 short pairs.
# With a GPU, raise the sizes, the layers and the epochs.
name: lopside
model_dir: set by engine.py
use_cuda: true

data:
  src: {lang: src, level: word, voc_min_freq: 4, max_length: 80}
  trg: {lang: trg, level: word, voc_min_freq: 4, max_length: 80}

training:
  optimizer: adam
  adam_betas: [0.9, 0.98]
  learning_rate: 0.004
  learning_rate_min: 0.00001
  scheduling: warmupinversesquareroot
  learning_rate_warmup: 200
  label_smoothing: 0.0
  normalization: tokens
  clip_grad_norm: 1.0
  batch_type: sentence
  batch_size: 96
  epochs: 2
  logging_freq: 260
  validation_freq: 1040
  early_stopping_metric: ppl
  keep_best_ckpts: 1
  print_valid_sents: []

testing:
  batch_size: 50
  beam_alpha: 1.0
  max_output_length: 30
  generate_unk: false
  eval_metrics: [bleu]

model:
  initializer: xavier_uniform
  embed_initializer: xavier_uniform
  tied_softmax: true
  encoder: &layers
    type: transformer
    num_layers: 1
    num_heads: 4
    hidden_size: 96
    ff_size: 192
    dropout: 0.0
    layer_norm: pre
    embeddings: {embedding_dim: 96, scale: true, dropout: 0.0}
  decoder: *layers
