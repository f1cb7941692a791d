"""An ordinary training with transformers. It knows nothing of drover."""
import sys

import torch
import transformers

transformers.set_seed(1)
config = transformers.BertConfig(
    vocab_size=8, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
data = [{"input_ids": torch.tensor([1, 2, i % 8]), "labels": torch.tensor(i % 2)} for i in range(20)]
args = transformers.TrainingArguments(
    sys.argv[1], num_train_epochs=3, per_device_train_batch_size=2, learning_rate=0.01, eval_strategy="epoch",
    save_strategy="epoch", logging_steps=5, report_to=sys.argv[2], use_cpu=True,
)
model = transformers.BertForSequenceClassification(config)
transformers.Trainer(model, args, train_dataset=data, eval_dataset=data).train()
